"""Pictures of results. Host code."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageOps

from cpnet_jax.predict import Shadows
from extract.results import Boxes, Targets
from vision_jax.errors import InputError
from vision_jax.images import ImageLike, Rgb, as_rgb

Colour = tuple[int, int, int]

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
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw(img: ImageLike, targets: Boxes | Shadows) -> Rgb:
    """A copy of the photo with each target's mask, box, label and score, or with its shadows."""
    picture = as_rgb(img).copy()
    if picture.shape[:2] != targets.shape:
        raise InputError(
            f"The results come from a photo of shape {targets.shape}, not {picture.shape[:2]}."
        )
    line = max(1, round(max(targets.shape) / 640))
    if isinstance(targets, Shadows):
        _tint(picture, targets.mask.view(np.uint8), PALETTE[0], line)
        return picture
    colours = [PALETTE[row % len(PALETTE)] for row in range(len(targets))]
    worst_first = range(len(targets) - 1, -1, -1)
    if isinstance(targets, Targets):
        for row in worst_first:
            window, inside = targets.crop_masks[row].enlarged(targets.shape)
            _tint(picture[window], inside.view(np.uint8), colours[row], line)
    captions = targets.captions()
    for row in worst_first:
        _frame(picture, targets.boxes[row], captions[row], colours[row], line)
    return picture


def sheet(rows: Sequence[Sequence[tuple[str, Rgb]]], side: int = 256) -> Rgb:
    """Captioned pictures in a table, each fitted into a square cell. Rows are of one length."""

    def cell(caption: str, picture: Rgb) -> Rgb:
        fitted = ImageOps.pad(Image.fromarray(picture), (side, side), color="gainsboro")
        framed = np.array(ImageOps.expand(fitted, (2, 24, 2, 2), "white"))
        cv2.putText(framed, caption, (4, 17), FONT, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
        return framed

    return np.vstack([np.hstack([cell(*entry) for entry in row]) for row in rows])


def _tint(window: Rgb, mask: np.ndarray, colour: Colour, line: int) -> None:
    blend = np.column_stack([(1 - TINT) * np.eye(3), TINT * np.array(colour)])
    cv2.copyTo(cv2.transform(window, blend), mask, window)
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(window, outlines, -1, colour, 2 * line, cv2.LINE_AA)


def _frame(picture: Rgb, box: np.ndarray, caption: str, colour: Colour, line: int) -> None:
    height, width = picture.shape[:2]
    x0, y0, x1, y1 = np.rint(box.clip(0, [width - 1, height - 1] * 2)).astype(int).tolist()
    cv2.rectangle(picture, (x0, y0), (x1, y1), colour, line)
    (across, up), down = cv2.getTextSize(caption, FONT, 0.5 * line, line)
    across, tall = across + 4 * line, up + down + 2 * line
    x, y = max(0, min(x0, width - across)), max(0, y0 - tall)
    cv2.rectangle(picture, (x, y), (x + across, y + tall), colour, cv2.FILLED)
    origin = (x + 2 * line, y + up + line)
    cv2.putText(picture, caption, origin, FONT, 0.5 * line, (0, 0, 0), line, cv2.LINE_AA)
