import struct

import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image

from vision_jax.errors import InputError
from vision_jax.images import as_rgb, header, list_images, read_reduced


@pytest.mark.parametrize(
    "form",
    [
        Image.fromarray,
        jnp.asarray,
        np.asfortranarray,
        lambda rgb: rgb / 255,
        lambda rgb: rgb.astype(np.int64),
        lambda rgb: rgb.astype(np.uint16) * 257,
        lambda rgb: np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)]),
        lambda rgb: Image.fromarray(rgb).convert("CMYK"),
    ],
)
def test_every_form_of_a_photo_gives_the_same_array(cat, form):
    np.testing.assert_array_equal(as_rgb(form(cat)), cat, strict=True)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("L", "PNG"), ("LA", "PNG"), ("P", "PNG"), ("RGBA", "WEBP"), ("CMYK", "TIFF"), ("RGB", "BMP")],
)
def test_every_form_of_a_file_gives_the_same_array_whatever_its_name(cat, tmp_path, mode, kind):
    grey = cat[..., [1, 1, 1]]
    image = Image.fromarray(grey).convert("L").convert(mode)
    image.save(tmp_path / "a.jpg", kind, lossless=True)
    np.testing.assert_array_equal(as_rgb(tmp_path / "a.jpg"), grey)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_200_megapixels_are_the_limit_and_more_is_refused_from_the_header(tmp_path):
    def header_only(width, height):
        info = struct.pack("<IiiHH24x", 40, width, height, 1, 24)
        (tmp_path / "a.bmp").write_bytes(b"BM" + struct.pack("<I4xI", 0, 54) + info)
        return tmp_path / "a.bmp"

    assert header(header_only(20_000, 10_000))[0] == (20_000, 10_000)
    for height in (10_001, 60_000):
        with pytest.raises(InputError, match=r"a\.bmp is .*limit of 200 megapixels"):
            as_rgb(header_only(20_000, height))


def test_a_reduced_photo_comes_upright_with_its_view(cat, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(cat)).save(tmp_path / "a.jpg", exif=exif)
    photo, view = read_reduced(tmp_path / "a.jpg", 100)
    np.testing.assert_allclose(view @ [451, 300, 1], [100, len(photo), 1])
    assert abs(photo - np.int32(Image.fromarray(cat).resize(photo.shape[1::-1]))).mean() < 6


def test_exif_rotation_is_undone(cat, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(cat)).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(as_rgb(tmp_path / "turned.png"), cat)


@pytest.mark.parametrize("suffix", ["png", "tiff", "pgm"])
def test_sixteen_bit_grey_is_scaled_not_clipped(cat, tmp_path, suffix):
    Image.fromarray(cat[..., 0].astype(np.uint16) * 257).save(tmp_path / f"deep.{suffix}")
    np.testing.assert_array_equal(as_rgb(tmp_path / f"deep.{suffix}"), cat[..., [0, 0, 0]])


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
def test_a_truncated_file_is_refused_by_name(cat, tmp_path, suffix):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(cat).save(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match=f"cut.{suffix}: cannot be decoded"):
        as_rgb(path)


def test_missing_and_non_image_files_are_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"gone\.jpg: No such file"):
        as_rgb(tmp_path / "gone.jpg")
    (tmp_path / "notes.jpg").write_text("notes")
    with pytest.raises(InputError, match=r"notes\.jpg: not an image"):
        as_rgb(str(tmp_path / "notes.jpg"))


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((3, 40, 50), np.uint8), r"got \(3, 40, 50\)"),
        (np.zeros((1, 40, 50, 3), np.uint8), "shape"),
        (np.zeros((0, 50, 3), np.uint8), "shape"),
        (None, "shape"),
        (np.full((4, 4, 3), 200.0), "from 0 to 1"),
        (np.full((4, 4, 3), np.nan), "nan"),
        (np.full((4, 4, 3), "x"), "integers or floats"),
    ],
)
def test_a_wrong_array_is_refused_with_the_cause(array, cause):
    with pytest.raises(InputError, match=cause):
        as_rgb(array)


def test_listing_finds_photos_below_a_folder_and_skips_hidden_ones(tmp_path):
    for name in ("b.JPG", "a/c.png", "._b.JPG", ".cache/d.png", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_images(tmp_path) == [tmp_path / "a/c.png", tmp_path / "b.JPG"]
