import cv2
import numpy as np
import pytest
from PIL import Image

from cpnet_jax.masks import are_probabilities, read_mask, read_prediction
from vision_jax.errors import InputError

MASK = np.zeros((48, 64), bool)
MASK[8:40, 16:40] = True
ONES, WHITE = MASK.astype(np.uint8), MASK * np.uint8(255)


def with_palette(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(colours)
    return image


SAVED = {
    "ones.png": Image.fromarray(ONES),
    "white.png": Image.fromarray(WHITE),
    "bits.png": Image.fromarray(MASK),
    "dim.png": Image.fromarray(ONES * 100),
    "grey_edged.png": Image.fromarray(cv2.blur(WHITE, (5, 1))),
    "white.jpg": Image.fromarray(WHITE),
    "rgb.bmp": Image.fromarray(WHITE).convert("RGB"),
    "red_palette.png": with_palette(ONES, [0, 0, 0, 128, 0, 0]),
    "white_first_palette.png": with_palette(1 - ONES, [255, 255, 255, 0, 0, 0]),
    "red_on_white_palette.png": with_palette(ONES, [255, 255, 255, 255, 0, 0]),
    "sixteen_bits.png": Image.fromarray(MASK * np.uint16(65535)),
    "sixteen_bit_ones.png": Image.fromarray(MASK.astype(np.uint16)),
    "float.tif": Image.fromarray(MASK.astype(np.float32)),
    "black_paint.png": Image.fromarray(np.dstack([0 * ONES] * 3 + [WHITE])),
    "opaque.png": Image.fromarray(WHITE).convert("RGBA"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_mask_reads_the_same_however_it_was_saved(tmp_path, name):
    SAVED[name].save(tmp_path / name)
    np.testing.assert_array_equal(read_mask(tmp_path / name), MASK)


def test_shadow_is_above_127(tmp_path):
    Image.fromarray(np.array([[0, 127, 128, 255]], np.uint8)).save(tmp_path / "a.png")
    assert read_mask(tmp_path / "a.png").tolist() == [[False, False, True, True]]


def test_a_mask_of_many_dark_values_is_refused_by_name(tmp_path):
    Image.fromarray(np.array([[0, 7, 20]], np.uint8)).save(tmp_path / "classes.png")
    with pytest.raises(InputError, match=r"classes\.png: its values run up to 20"):
        read_mask(tmp_path / "classes.png")


def test_a_faint_map_among_probabilities_means_no_shadow(tmp_path):
    for name in ("ones.png", "grey_edged.png"):
        SAVED[name].save(tmp_path / name)
    assert are_probabilities([tmp_path / "ones.png", *[tmp_path / "grey_edged.png"] * 2])
    assert not read_prediction(tmp_path / "ones.png", MASK.shape, soft=True).any()
    assert read_prediction(tmp_path / "ones.png", (96, 64), soft=False).sum() == 2 * MASK.sum()
