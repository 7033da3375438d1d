import numpy as np
from skimage.transform import resize

from cpnet_jax.predict import merged


def test_merging_is_the_papers_or_of_masks_or_mean_of_maps():
    rng = np.random.default_rng(0)
    maps = [rng.random((size, size), np.float32) for size in (6, 8, 12, 15)]
    enlarged = np.array([resize(one, (31, 47), order=1, mode="edge") for one in maps])

    either, mean = (merged(maps, (31, 47), merge, 0.7) for merge in ("or", "mean"))

    np.testing.assert_array_equal(either.mask, (enlarged > 0.7).any(0))
    np.testing.assert_allclose(mean.probability, enlarged.mean(0), atol=1e-5)
    np.testing.assert_array_equal(mean.mask, mean.probability > 0.7)
