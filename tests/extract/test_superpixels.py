import jax
import numpy as np
import pytest
import skimage
from scipy import ndimage

from extract import graph, superpixels
from extract.colour import lab_from_rgb, linear_lab


@jax.jit
def slic(rgb):
    lab = lab_from_rgb(rgb)
    return superpixels.slic(lab, tile=8, compactness=20)


def mosaic(seed):
    """Regions of known outline, each a textured piece of a real photo."""
    rng = np.random.default_rng(seed)
    regions = ndimage.gaussian_filter(rng.normal(size=(5, 128, 160)), (0, 10, 10)).argmax(0)
    photo = np.empty((128, 160, 3), np.uint8)
    for region in range(5):
        source = (skimage.data.chelsea, skimage.data.coffee, skimage.data.astronaut)[region % 3]()
        y, x = rng.integers(0, 170, 2)
        photo[regions == region] = source[y : y + 128, x : x + 160][regions == region]
    return photo, regions


def boundary_recall(labels, regions):
    found = skimage.segmentation.find_boundaries(labels)
    return found[skimage.segmentation.find_boundaries(regions)].mean()


def test_lab_matches_scikit_images():
    rgb = np.random.default_rng(0).integers(256, size=(40, 50, 3), dtype=np.uint8)
    rgb[0, :3] = [[0], [5], [255]]
    lab = jax.jit(lab_from_rgb)(rgb)
    np.testing.assert_allclose(lab.transpose(1, 2, 0), skimage.color.rgb2lab(rgb), atol=0.01)


def test_linear_lab_has_labs_differences_near_middle_grey():
    rgb = np.random.default_rng(0).integers(120, 137, size=(1, 50, 3), dtype=np.uint8)
    ours, theirs = linear_lab(rgb)[:, 0].T, skimage.color.rgb2lab(rgb)[0]
    np.testing.assert_allclose(ours - ours[0], theirs - theirs[0], atol=0.3)


@pytest.mark.parametrize("seed", range(4))
def test_boundary_recall_is_as_good_as_scikit_images(seed):
    photo, regions = mosaic(seed)
    ours = np.asarray(slic(photo).labels())
    theirs = skimage.segmentation.slic(photo, 320, compactness=20, enforce_connectivity=False)
    assert boundary_recall(ours, regions) > boundary_recall(theirs, regions) - 0.02
    lengths = [skimage.segmentation.find_boundaries(labels).mean() for labels in (ours, theirs)]
    assert lengths[0] < 1.1 * lengths[1]  # Recall is not bought with longer boundaries.


def test_means_match_scipys(cat):
    photo = cat[:128, :160]
    found = slic(photo)
    labels = np.asarray(found.labels())
    used = np.unique(labels)
    lightness = skimage.color.rgb2lab(photo)[..., 0]
    expected = ndimage.mean(lightness, labels, used)
    np.testing.assert_allclose(found.colours[used, 0], expected, atol=0.01)
    np.testing.assert_allclose(found.means(np.float32(lightness))[used], expected, atol=0.01)


def test_a_flat_image_keeps_its_tiles():
    expected = np.arange(320).reshape(16, 20).repeat(8, axis=0).repeat(8, axis=1)
    np.testing.assert_array_equal(slic(np.zeros((128, 160, 3), np.uint8)).labels(), expected)


def test_adjacency_matches_scikit_images(cat):
    labels = slic(cat[:128, :160]).labels()
    expected = {tuple(sorted(edge)) for edge in skimage.graph.RAG(np.asarray(labels)).edges}
    adjacent = np.asarray(graph.adjacency(labels, 320))
    np.testing.assert_array_equal(adjacent, adjacent.T)
    assert set(map(tuple, np.argwhere(np.triu(adjacent)))) == expected
