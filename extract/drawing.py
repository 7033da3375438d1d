"""Pictures of results. Host code."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageOps

from cpnet_jax.predict import Shadows
from extract.grasps import Grasp
from extract.results import Boxes, Targets
from vision_jax.errors import InputError
from vision_jax.images import ImageLike, Rgb, as_rgb
from vision_jax.pictures import PALETTE, Colour, preview_step, tint

FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw(img: ImageLike, targets: Boxes | Shadows) -> Rgb:
    """A copy of the photo with each target's mask, grasp, box and caption, or with its shadows."""
    picture = as_rgb(img).copy()
    if picture.shape[:2] != targets.shape:
        raise InputError(
            f"The results come from a photo of shape {targets.shape}, not {picture.shape[:2]}."
        )
    return overlaid(picture, targets)


def overlaid(picture: Rgb, targets: Boxes | Shadows) -> Rgb:
    """Draws onto the photo, or onto a `preview` of it."""
    line, step = max(1, round(max(picture.shape) / 640)), 1
    if picture.shape[:2] != targets.shape:
        step = preview_step(targets.shape)
    if isinstance(targets, Shadows):
        tint(picture, targets.mask[::step, ::step], PALETTE[0], line)
        return picture
    colours = [PALETTE[row % len(PALETTE)] for row in range(len(targets))][::-1]
    targets = targets[::-1]  # The best is drawn last.
    if isinstance(targets, Targets):
        for ((rows, columns), inside), colour in zip(targets.windows(), colours, strict=True):
            inside = inside[-rows.start % step :: step, -columns.start % step :: step]
            corner = picture[-(-rows.start // step) :, -(-columns.start // step) :]
            tint(corner[: len(inside), : inside.shape[1]], inside, colour, line)
    for box, caption, colour in zip(targets.boxes, targets.captions(), colours, strict=True):
        _frame(picture, box / step, caption, colour, line)
    for grasp in filter(None, targets.grasps if isinstance(targets, Targets) else ()):
        _gripper(picture, grasp, step, line)
    return picture


def sheet(rows: Sequence[Sequence[tuple[str, Rgb]]], side: int = 256) -> Rgb:
    """Captioned pictures in a table, each fitted into a square cell. Rows are of one length."""

    def cell(caption: str, picture: Rgb) -> Rgb:
        fitted = ImageOps.pad(Image.fromarray(picture), (side, side), color="gainsboro")
        framed = np.array(ImageOps.expand(fitted, (2, 24, 2, 2), "white"))
        cv2.putText(framed, caption, (4, 17), FONT, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
        return framed

    return np.vstack([np.hstack([cell(*entry) for entry in row]) for row in rows])


def _gripper(picture: Rgb, grasp: Grasp, step: int, line: int) -> None:
    """The point, the closing line and the fingertips: white if they are clear, and else red."""
    colour = (255, 255, 255) if grasp.clearance > 0 else (255, 40, 40)
    point, *ends = (np.vstack([grasp.point, grasp.contacts]) // step).astype(int).tolist()
    cv2.line(picture, ends[0], ends[1], colour, line, cv2.LINE_AA)
    cv2.circle(picture, point, 3 * line, colour, cv2.FILLED, cv2.LINE_AA)
    for finger in (grasp.fingers // step).astype(int).tolist():
        cv2.circle(picture, finger, round(grasp.finger_radius / step), colour, line, cv2.LINE_AA)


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
