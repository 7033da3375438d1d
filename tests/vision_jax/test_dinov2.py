from pathlib import Path

import jax
import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from vision_jax import dinov2
from vision_jax.errors import InputError


def test_every_tap_matches_the_reference_on_weights_from_a_named_folder():
    reference = np.load(Path(__file__).with_name("dinov2_reference.npz"))
    params = dinov2.load(Path(hf_hub_download(dinov2.HUB_NAME, dinov2.FILE)).parent)
    taps = jax.jit(dinov2.see)(params, reference["rgb"][None]).taps
    np.testing.assert_allclose(taps[0, :, -1], reference["last_row"], atol=2e-3)


@pytest.mark.parametrize("content", [None, b"cut short"])
def test_without_the_file_the_error_says_which_is_needed_and_where(tmp_path, monkeypatch, content):
    monkeypatch.setenv("SHADOWPICK_DINOV2", str(tmp_path))
    if content:
        (tmp_path / "model.safetensors").write_bytes(content)
    with pytest.raises(InputError, match=r"dinov2-small/\S+/model\.safetensors.*SHADOWPICK_DINOV2"):
        dinov2.load()
