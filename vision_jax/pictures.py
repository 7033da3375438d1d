"""What every picture of a result needs: colours, a tinted mask, and a small copy of the photo."""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from vision_jax.images import Rgb

Colour: TypeAlias = tuple[int, int, int]

# Light enough for black text, and easy to tell apart.
PALETTE: tuple[Colour, ...] = (
    (60, 200, 255),
    (255, 190, 40),
    (90, 230, 130),
    (255, 120, 200),
    (255, 110, 80),
    (180, 150, 255),
    (235, 240, 90),
)
TINT = 0.4
PREVIEW_SIDE = 640


def tint(picture: Rgb, mask: NDArray[np.bool_], colour: Colour, line: int = 1) -> None:
    """Colours and outlines a mask, in place."""
    if mask.size:
        levels = np.ascontiguousarray(mask).view(np.uint8)
        blend = np.column_stack([(1 - TINT) * np.eye(3), TINT * np.array(colour)])
        cv2.copyTo(cv2.transform(picture, blend), levels, picture)
        outlines, _ = cv2.findContours(levels, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, outlines, -1, colour, 2 * line, cv2.LINE_AA)


def preview_step(shape: tuple[int, ...]) -> int:
    """Every how many pixels of a photo its `preview` has one."""
    return -(-max(shape[:2]) // PREVIEW_SIDE)


def preview(photo: Rgb) -> Rgb:
    """A copy of at most 640 pixels a side, cheap enough to take of every frame."""
    step = preview_step(photo.shape)
    if step == 1:
        return photo.copy()
    size = [-(-side // step) for side in photo.shape[1::-1]]
    return np.asarray(cv2.resize(photo, size), np.uint8)


def png(picture: Rgb) -> bytes:
    """A picture as a file's content."""
    return cv2.imencode(".png", picture[..., ::-1])[1].tobytes()
