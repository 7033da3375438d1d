"""Shadow masks, however they were saved. Host code."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps

from vision_jax.errors import InputError, each
from vision_jax.images import opened


def read_mask(path: Path) -> NDArray[np.bool_]:
    """True where the mask is nearer to white than to black: above 127, if it is 0/255."""
    levels = _levels(path)
    white = _white(levels)
    if 0 < levels.max() <= white / 2:
        if not (_is_binary(levels) and np.ptp(levels)):
            raise InputError(
                f"{path}: its values run up to {levels.max()}, so it is unclear which are shadow. "
                "Save shadow as 255, and the rest as 0."
            )
        white = levels.max()
    return levels > white / 2


def are_probabilities(paths: Iterable[Path]) -> bool:
    """Whether most of a method's files have shades of grey. It reports all that are broken."""
    return bool(np.mean(each(lambda path: _is_binary(_levels(path)), paths)) < 0.5)


def read_prediction(path: Path, shape: tuple[int, ...], *, soft: bool) -> NDArray[np.bool_]:
    """A method's mask, or if `soft` its probabilities, enlarged to (height, width) and then cut.

    A faint map of probabilities says "no shadow", where a faint mask has only a low white.
    """
    if soft:
        levels = _levels(path)
        share = levels / (255 if levels.dtype == np.uint8 else _white(levels))
    else:
        share = read_mask(path)
    return cv2.resize(share.astype(np.float32), (shape[1], shape[0])) > 0.5


def _levels(path: Path) -> NDArray[Any]:
    """Each pixel's brightest channel.

    A palette's order can be any, so its indices count only where none of its colours is dark.
    """
    with opened(path) as stored:
        image = ImageOps.exif_transpose(stored)
        if image.mode[0] in "IF" or (image.mode == "L" and not image.has_transparency_data):
            return np.asarray(image)
        *colours, alpha = map(np.asarray, image.convert("RGBA").split())
    levels = np.maximum.reduce(colours)
    if np.ptp(alpha) and not np.ptp(levels[alpha > 0]):  # One paint on a clear layer.
        return alpha
    if (levels := np.minimum(levels, alpha)).min() > 127 and np.ptp(colours, axis=0).any():
        if image.mode != "P":
            raise InputError(
                f"{path}: none of its colours is dark, so it is unclear which is shadow."
            )
        return np.asarray(image) > 0
    return levels


def _white(levels: NDArray[Any]) -> float:
    # JPEG's ripples take a 0/1 mask up to 2 or 3.
    return 1 if levels.max() <= 3 else 255 if levels.max() <= 255 else 65535


def _is_binary(levels: NDArray[Any]) -> bool:
    return bool(((levels == levels.min()) | (levels == levels.max())).all())
