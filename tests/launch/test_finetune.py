import cv2
import jax
import numpy as np
import pytest

from glance_jax.model import GlanceConfig
from launch import runs
from launch.config import preset
from launch.finetune import sized
from launch.splits import held_out, held_out_shots
from vision_jax import weights
from vision_jax.errors import InputError
from vision_jax.images import read_image
from vision_jax.network import initial


def test_the_schedule_grows_with_the_data_unless_it_is_given():
    config = preset("glance_finetune_accurate")
    few, many = sized(config, 10, 10), sized(config, 1000, 1000)
    assert 0 < few.steps < sized(config, 10, 100).steps < many.steps
    assert few.views > many.views == 1
    assert sized(preset("glance_finetune", ["steps=7"]), 100, 900).steps == 7


def test_a_known_class_keeps_its_weights_and_a_new_one_gets_the_mean(params):
    key = jax.random.key(0, impl="rbg")
    new = initial(GlanceConfig(("nut", "cat"), size=64), key, params.glance).variables["params"]
    old = params.glance.variables["params"]["classes"]["kernel"]
    np.testing.assert_array_equal(new["classes"]["kernel"][:, 1], old[:, 7])
    np.testing.assert_allclose(new["classes"]["kernel"][:, 0], old.mean(1), atol=1e-6)


def test_photos_of_one_bin_are_held_out_by_arrangement(tmp_path):
    rng = np.random.default_rng(0)
    for arrangement in range(10):
        photo = np.full((96, 96, 3), 200, np.uint8)
        for centre in rng.integers(10, 86, (4, 2)).tolist():
            cv2.circle(photo, centre, 6, (90, 40, 40), cv2.FILLED)
        for shot in range(2):
            cv2.imwrite(tmp_path / f"{shot}_{arrangement}.png", photo + shot)
    paths = list(tmp_path.iterdir())
    assert not held_out(paths, 0.2)
    held = held_out_shots(paths, 0.2, read_image)
    assert (len(held), len({path.stem[2:] for path in held})) == (4, 2)


def test_a_run_refuses_other_photos_or_labels(tmp_path):
    config, prints = preset("glance_fast"), np.arange(3, dtype=np.uint64)
    with runs.claimed(tmp_path, config, runs.data_record(prints, "a")):
        (tmp_path / weights.RUN_WEIGHTS).touch()
    for other in (runs.data_record(prints[:2], "a"), runs.data_record(prints, "b")):
        with (
            pytest.raises(InputError, match="photos or labels"),
            runs.claimed(tmp_path, config, other),
        ):
            pass
