import numpy as np
import pytest
from PIL import Image

from launch.splits import held_out
from vision_jax.errors import InputError


def test_shots_of_one_scene_are_held_out_together(tmp_path):
    rng = np.random.default_rng(0)
    for scene in range(20):
        view = rng.integers(256, size=(4, 4, 3), dtype=np.uint8).repeat(20, 0).repeat(20, 1)
        for shot in range(3):
            Image.fromarray(view[:, shot * 4 : shot * 4 + 70]).save(
                tmp_path / f"{scene}_{shot}.png"
            )
    paths = list(tmp_path.iterdir())
    held = held_out(paths, 0.25)
    assert len(held) == 15
    assert len({path.name.split("_")[0] for path in held}) == 5
    assert held_out(paths[::-1], 0.25) == held


def test_every_broken_photo_is_named(tmp_path):
    with pytest.raises(InputError, match=r"(?s)a\.jpg.*b\.jpg"):
        held_out([tmp_path / "a.jpg", tmp_path / "b.jpg"], 0.1)
