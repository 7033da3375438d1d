import numpy as np
import pytest
from scipy import ndimage

from vision_jax import affine, augment


def test_a_view_at_the_photos_own_scale_is_a_slice(cat):
    view = affine.view_of([30, 20, 94, 84], 64, flip=True)
    np.testing.assert_array_equal(affine.warp(cat, view, (64, 64)), cat[20:84, 30:94][:, ::-1])


@pytest.mark.parametrize("seed", range(12))
def test_pixels_and_boxes_move_together(seed):
    rng = np.random.default_rng(seed)
    image = np.zeros((601, 803), np.uint8)
    image[250:330, 350:470] = 255
    view = augment.random_view(
        rng, [200, 100, 600, 500], 96, zoom=(0.4, 2), stretch=1.5, slide=0.05, degrees=30
    )
    y, x = ndimage.center_of_mass(affine.warp(image, view, (96, 96), fill=(0,)))
    box = affine.move_xyxy([350, 250, 470, 330], view)
    np.testing.assert_allclose([x + 0.5, y + 0.5], (box[:2] + box[2:]) / 2, atol=0.25)


@pytest.mark.parametrize("height", [100, 900])
def test_shrinking_does_not_alias(height):
    stripes = np.tile(np.array([0, 255], np.uint8), (height, 450))
    small = affine.warp(stripes, affine.view_of([0, 0, 900, height], 100), (100, 100))
    np.testing.assert_allclose(small[:-1, :-1], 127.5, atol=1)


def test_a_view_beside_the_photo_is_all_fill(cat):
    view = affine.view_of([-90, -90, -50, -50], 8)
    assert (affine.warp(cat, view, (8, 8)) == affine.GREY).all()


def test_a_view_drawn_in_bands_has_no_seams(cat):
    view = affine.view_of([100, 50, 300, 250], 400, degrees=10)
    points = affine.inverse(view) @ [
        *(np.indices((400, 400))[::-1].reshape(2, -1) + 0.5),
        [1] * 400**2,
    ]
    expected = ndimage.map_coordinates(cat[..., 1], points[1::-1] - 0.5, float, order=1)
    np.testing.assert_allclose(affine.warp(cat, view, (400, 400))[..., 1].ravel(), expected, atol=4)


@pytest.mark.parametrize("region", [[0, 0, 451, 300], [100, 50, 250, 200], [90, 60, 130, 290]])
def test_a_pyramid_shows_what_the_whole_image_does(cat, region):
    smooth, view = ndimage.gaussian_filter(cat, (6, 6, 0)), affine.view_of(region, 32)
    pyramid = affine.Pyramid(smooth, 32)
    assert [len(level) for level in pyramid.levels] == [300, 150, 75, 37]
    got, expected = (
        pyramid.warp(view, 32, fill=None),
        affine.warp(smooth, view, (32, 32), fill=None),
    )
    np.testing.assert_allclose(got, expected.astype(int), atol=4)
