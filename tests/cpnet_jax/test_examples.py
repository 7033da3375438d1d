import numpy as np

from cpnet_jax import demo
from cpnet_jax.compositor import composite
from cpnet_jax.examples import paper_view, training_square
from cpnet_jax.model import CPNetConfig


def test_views_are_flipped_turned_and_zoomed_within_the_papers_ranges():
    rng = np.random.default_rng(0)
    views = np.array([paper_view(rng, (100, 100), 100)[:2, :2] for _ in range(400)])
    zooms = np.sqrt(abs(np.linalg.det(views)))
    degrees = np.degrees(np.arctan2(views[:, 0, 1], views[:, 1, 1]))
    zoomed = zooms[~np.isclose(zooms, 1)]
    assert 1.2 <= zoomed.min() < 1.25 < 2.45 < zoomed.max() <= 2.5
    assert -20 <= degrees.min() < -19 < 19 < degrees.max() <= 20
    assert 0.4 < np.mean(np.linalg.det(views) < 0) < 0.6


def test_a_mask_moves_with_its_photo():
    class Dark:
        def load(self):
            mask = np.zeros((60, 90), bool)
            mask[10:40, 5:50] = True
            return np.where(mask[..., None], 0, [250] * 3).astype(np.uint8), mask

    for rng in (None, *map(np.random.default_rng, range(8))):
        example = training_square([Dark()], CPNetConfig(size=64), 0, rng)
        assert np.mean((example["image"][..., 0] < 100) == example["mask"]) > 0.98


def test_composited_shadows_are_soft_and_tinted_and_not_all_that_is_dark():
    grey, blank = np.full((64, 80, 3), 200, np.uint8), np.zeros((64, 80), bool)
    made = [composite(np.random.default_rng(seed), grey, blank) for seed in range(40)]
    photos, masks = map(np.array, zip(*made, strict=True))
    shade, rest = photos[masks].astype(int), photos[~masks].astype(int)
    assert shade.max() < 200
    assert np.median(shade[:, 2] - shade[:, 0]) > 2
    assert np.mean(rest == 200) > 0.7
    assert np.mean((rest > 170) & (rest < 198)) > 0.02  # The outer half of the penumbra.
    assert np.mean(rest.max(1) < 110) > 0.02  # Dark objects.


def test_real_shadows_stay_as_they_are_unless_an_object_hides_them():
    photo, mask = np.full((64, 64, 3), 60, np.uint8), np.ones((64, 64), bool)
    for seed in range(10):
        changed, kept = composite(np.random.default_rng(seed), photo, mask)
        assert np.median(changed[kept]) == 60


def test_the_demo_repeats_itself_and_tests_on_other_photos():
    train, test = demo.composites("train"), demo.composites("test")
    assert not {one.path for one in train} & {one.path for one in test}
    np.testing.assert_equal(test[3].load(), demo.composites("test")[3].load())
