"""Photos, from files, PIL images or arrays, as 8-bit RGB."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from vision_jax import affine
from vision_jax.errors import InputError
from vision_jax.folders import list_files

Rgb: TypeAlias = NDArray[np.uint8]
ImageLike: TypeAlias = str | os.PathLike[str] | Image.Image | ArrayLike

# Pillow cannot read HEIC, but such a photo should be reported, not passed over.
SUFFIX = re.compile(r"\.(avif|bmp|gif|heic|jfif|jpe?g|png|p[gp]m|tiff?|webp)", re.IGNORECASE)
MAX_PIXELS = 200_000_000
TOO_LARGE = f"over the limit of {MAX_PIXELS // 10**6} megapixels. Shrink it first."
# Pillow's own limit is lower, and it has no setting for one call.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def as_rgb(image: ImageLike) -> Rgb:
    """An upright (h, w, 3) uint8 array. Grey is repeated, and alpha is dropped."""
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image))
    if isinstance(image, Image.Image):
        return _from_pil(image, getattr(image, "filename", "") or "The image")
    return _from_array(np.asarray(image))


def read_image(path: Path) -> Rgb:
    """Decodes a file by its content, whatever its name."""
    with opened(path) as image:
        return _from_pil(image, path)


def read_reduced(path: Path, side: int) -> tuple[Rgb, NDArray[np.float64]]:
    """A photo shrunk to at most about `side` pixels a side, and the 3x3 view that shrinks it."""
    stored, turn = header(path)
    with opened(path) as image:
        width, height = (n * side // max(stored) + 1 for n in stored)
        image.draft(None, (width, height))  # A JPEG then decodes far faster.
        photo = _from_pil(image, path)
    if (factor := max(photo.shape) / side) > 1:
        photo = affine.resize(photo, *(max(1, round(n / factor)) for n in photo.shape[1::-1]))
    return photo, np.diag([*(photo.shape[1::-1] / abs(turn[:2, :2] @ stored)), 1])


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """`Image.open`, with errors that name the file."""
    try:
        with Image.open(path) as image:
            _check_size(*image.size, path)
            yield image
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not an image in a known format.") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is {TOO_LARGE}") from error
    except (OSError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or f"cannot be decoded: {error}"
        raise InputError(f"{path}: {cause}") from error


def header(path: Path) -> tuple[tuple[int, int], NDArray[np.float64]]:
    """A file's stored (width, height), and the 3x3 view that turns it upright."""
    with opened(path) as image:
        size, orientation = image.size, image.getexif().get(ExifTags.Base.Orientation)
        if image.format == "TIFF":  # Pillow gives this format's size as it is once upright.
            size = size[::-1] if orientation in (5, 6, 7, 8) else size
    turn = np.eye(3)[[1, 0, 2]] if orientation in (5, 6, 7, 8) else np.eye(3)
    for axis, mirrored in enumerate([(2, 3, 6, 7), (3, 4, 7, 8)]):
        if orientation in mirrored:
            turn[axis] = [*-turn[axis, :2], turn[axis, :2] @ size]
    return size, turn


def turned_like(path: Path, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A mask of a photo's pixels as they are stored, turned upright as the photo is."""
    image, tag = Image.fromarray(mask), ExifTags.Base.Orientation
    with opened(path) as photo:
        image.getexif()[tag] = photo.getexif().get(tag, 1)
    return np.array(ImageOps.exif_transpose(image))


def list_images(folder: Path) -> list[Path]:
    """The photos in a folder and below it, in name order. Hidden files and folders are left out."""
    return [path for path in list_files(folder) if SUFFIX.fullmatch(path.suffix)]


def _check_size(width: int, height: int, name: object) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name} is {width}x{height}: {TOO_LARGE}")


def _from_pil(image: Image.Image, name: object) -> Rgb:
    _check_size(*image.size, name)
    try:
        image.load()
        if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:  # It copies even if upright.
            image = ImageOps.exif_transpose(image)
        # Pillow would clip modes I and F to 255, and warns if RGB drops a palette's alpha.
        if image.mode != "RGB" and image.mode[0] not in "IF":
            image = image.convert("RGBA" if image.mode == "P" else "RGB")
        return _from_array(np.asarray(image.convert("I;16") if image.mode == "I" else image))
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{name}: cannot be decoded: {error}") from error


def _from_array(array: NDArray[Any]) -> Rgb:
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or not pixels.size:
        raise InputError(
            f"An image has shape (height, width, 3), or 1 or 4 channels; got {array.shape}."
        )
    _check_size(array.shape[1], array.shape[0], "The image")
    pixels = _to_eight_bits(pixels[..., :3])
    if pixels.shape[2] == 1 or pixels.strides[1:] != (3, 1):
        # A channel at a time, a view such as `bgr[..., ::-1]` is copied three times as fast.
        pixels = np.stack([pixels[..., n % pixels.shape[2]] for n in range(3)], axis=2)
    return np.ascontiguousarray(pixels)


def _to_eight_bits(pixels: NDArray[Any]) -> Rgb:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind not in "uif":
        raise InputError(f"An image holds integers or floats, not {pixels.dtype}.")
    sixteen_bits = pixels.dtype.kind == "u" and pixels.itemsize == 2
    white = 1 if pixels.dtype.kind == "f" else 65535 if sixteen_bits else 255
    low, high, slack = pixels.min(), pixels.max(), white / 510
    if not -slack < low <= high < white + slack:
        raise InputError(
            f"An image of {pixels.dtype} runs from 0 to {white}; this one from {low} to {high}."
        )
    scaled = np.empty(pixels.shape, np.uint8)
    for top in range(0, len(pixels), 256):  # In bands, as a large photo's floats take gigabytes.
        scaled[top : top + 256] = np.rint(pixels[top : top + 256] * np.float32(255 / white))
    return scaled
