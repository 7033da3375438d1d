import jax
import numpy as np
import pytest
import skimage
from scipy import ndimage

from extract import superpixels
from extract.colour import lab_from_rgb
from extract.regions import enforce_connectivity, find_regions

connect = jax.jit(enforce_connectivity, static_argnums=(1, 2))


def pieces(labels):
    return skimage.measure.label(np.asarray(labels) + 1, connectivity=1).max()


def test_seeds_move_to_the_lowest_gradient_in_their_3x3():
    lab = np.random.default_rng(0).normal(size=(3, 20, 30)).astype(np.float32)
    gradient = np.square(np.gradient(lab, axis=(1, 2))).sum((0, 1))
    seeds = np.asarray(jax.jit(superpixels.smooth_seeds, static_argnums=1)(lab, 10))
    for row, column in np.ndindex(2, 3):
        y, x = (10 * seeds[3:, row, column]).astype(int)
        assert gradient[y, x] == gradient[10 * row + 4 :, 10 * column + 4 :][:3, :3].min()
        np.testing.assert_array_equal(seeds[:3, row, column], lab[:, y, x])


def test_stray_pieces_and_tiny_superpixels_join_a_neighbour():
    labels = np.array([[0, 0, 0, 1, 1, 1], [0, 2, 0, 1, 0, 1], [0, 0, 0, 1, 1, 1]])
    np.testing.assert_array_equal(connect(labels, 3, 2), [[0, 0, 0, 1, 1, 1]] * 3)


@pytest.mark.parametrize("seed", range(5))
def test_each_superpixel_ends_in_one_piece_that_holds_its_largest(seed):
    noise = np.random.default_rng(seed).normal(size=(6, 24, 32))
    labels = ndimage.gaussian_filter(noise, (0, 1, 1)).argmax(0)
    joined = np.asarray(connect(labels, 6, 1))
    assert pieces(joined) == 6
    for label in range(6):
        parts, _ = ndimage.label(labels == label)
        sizes = np.bincount(parts.ravel())[1:]
        assert any(
            (joined[parts == 1 + n] == label).all() for n in np.flatnonzero(sizes == sizes.max())
        )


def test_regions_of_a_photo_are_connected_and_have_scipys_means(cat):
    photo = cat[:300:3, 100:400:3]
    regions = jax.device_get(jax.jit(lambda rgb: find_regions(lab_from_rgb(rgb), 10))(photo))
    labels, used = regions.labels, np.flatnonzero(regions.alive)
    assert 85 <= pieces(labels) == len(used) <= 100
    lightness, rows = skimage.color.rgb2lab(photo)[..., 0], (np.mgrid[:100, :100][0] + 0.5) / 100
    np.testing.assert_allclose(
        regions.colours[used, 0], ndimage.mean(lightness, labels, used), 1e-3
    )
    np.testing.assert_allclose(regions.places[used, 0], ndimage.mean(rows, labels, used), 1e-3)
    rim = ~np.pad(np.ones((94, 94), bool), 3)
    assert set(np.flatnonzero(regions.on_border)) == set(labels[rim])
