import pickle

import numpy as np
import pytest

from extract.params import CONFIGS
from glance_jax.model import GlanceConfig
from vision_jax import weights
from vision_jax.errors import InputError
from vision_jax.network import Network


def network(value=0.25):
    config = GlanceConfig(classes=("écrou", "a/b"), min_score=0.3)
    return Network(
        config, {"params": {"layer": {"kernel": np.arange(6.0).reshape(2, 3).T * value}}}
    )


def test_a_file_returns_its_config_and_arrays(tmp_path):
    weights.save(network(), tmp_path / "w", np.float16)
    loaded = weights.load(tmp_path / "w", CONFIGS)
    assert loaded.config == network().config
    expected = np.array([[0, 0.75], [0.25, 1], [0.5, 1.25]], np.float32)
    np.testing.assert_array_equal(
        loaded.variables["params"]["layer"]["kernel"], expected, strict=True
    )


@pytest.mark.filterwarnings("ignore:overflow")
def test_weights_that_overflow_leave_the_old_file_alone(tmp_path):
    (tmp_path / "w").write_text("old")
    with pytest.raises(InputError, match="params/layer/kernel is not finite in float16"):
        weights.save(network(1e6), tmp_path / "w", np.float16)
    assert (tmp_path / "w").read_text() == "old"


def test_cut_and_foreign_files_are_refused(tmp_path):
    weights.save(network(), tmp_path / "w")
    for content in ((tmp_path / "w").read_bytes()[:-4], pickle.dumps({"a": 1}), b""):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(InputError, match="bad: not a shadowpick weight file"):
            weights.load(tmp_path / "bad", CONFIGS)


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(weights, "FORMAT_VERSION", weights.FORMAT_VERSION + 1)
        weights.save(network(), tmp_path / "w")
    with pytest.raises(InputError, match="newer shadowpick"):
        weights.load(tmp_path / "w", CONFIGS)
