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

from vision_jax.errors import InputError

Rgb: TypeAlias = NDArray[np.uint8]
ImageLike: TypeAlias = str | os.PathLike[str] | Image.Image | ArrayLike

# Pillow cannot read HEIC, but such a photo should be reported, not passed over.
SUFFIX = re.compile(r"\.(avif|bmp|gif|heic|jfif|jpe?g|png|p[gp]m|tiff?|webp)", re.IGNORECASE)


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


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """`Image.open`, with errors that name the file."""
    try:
        with Image.open(path) as image:
            yield image
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not an image in a known format.") from error
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or f"cannot be decoded: {error}"
        raise InputError(f"{path}: {cause}") from error


def turned_like(path: Path, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A mask of a photo's pixels as they are stored, turned upright as the photo is."""
    image, tag = Image.fromarray(mask), ExifTags.Base.Orientation
    with opened(path) as photo:
        image.getexif()[tag] = photo.getexif().get(tag, 1)
    return np.array(ImageOps.exif_transpose(image))


def list_images(folder: Path) -> list[Path]:
    """The photos in a folder and below it, in name order. Hidden files and folders are left out."""
    return sorted(
        path
        for path in folder.rglob("*")
        if SUFFIX.fullmatch(path.suffix)
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _from_pil(image: Image.Image, name: object) -> Rgb:
    try:
        image = ImageOps.exif_transpose(image)
        if image.mode[0] not in "IF":  # Pillow would clip these to 255 instead of scaling them.
            image = image.convert("RGB")
        return _from_array(np.asarray(image.convert("I;16") if image.mode == "I" else image))
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{name}: cannot be decoded: {error}") from error


def _from_array(array: NDArray[Any]) -> Rgb:
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or not pixels.size:
        raise InputError(
            f"An image has shape (height, width, 3), or 1 or 4 channels; got {array.shape}."
        )
    pixels = _to_eight_bits(pixels[..., :3])
    return np.ascontiguousarray(pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels)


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
    return np.rint(pixels * np.float32(255 / white)).astype(np.uint8)
