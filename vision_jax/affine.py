"""The one way to cut a view from a photo, in training and in prediction. Host code.

A view is a 3x3 matrix from photo coordinates to view coordinates. In both, pixel (row i,
column j) covers x from j to j + 1 and y from i to i + 1.
"""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

View: TypeAlias = NDArray[np.float64]

GREY = (124, 116, 104)  # ImageNet's mean colour, which the trunks see as zero.


def view_of(xyxy: ArrayLike, size: int, *, flip: bool = False, degrees: float = 0.0) -> View:
    """The view that stretches a region over a square, then mirrors and turns it."""
    x0, y0, x1, y1 = np.asarray(xyxy, np.float64)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    stretch = np.diag([(-size if flip else size) / (x1 - x0), size / (y1 - y0), 1])
    return shift(size / 2, size / 2) @ turn @ stretch @ shift(-(x0 + x1) / 2, -(y0 + y1) / 2)


def shift(x: float, y: float) -> View:
    """The view that moves everything right by x and down by y."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def inverse(view: View) -> View:
    """From the view back to the photo."""
    return np.asarray(np.linalg.inv(view), np.float64)


def move_xyxy(xyxy: ArrayLike, view: View) -> NDArray[np.float64]:
    """The upright boxes around boxes seen through a view."""
    corners = np.asarray(xyxy)[..., [[0, 1], [2, 1], [0, 3], [2, 3]]] @ view[:2, :2].T + view[:2, 2]
    return np.concatenate([corners.min(-2), corners.max(-2)], axis=-1)


def clip_xyxy(xyxy: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
    """The parts of boxes inside an image of this (height, width)."""
    return np.clip(xyxy, 0, [shape[1], shape[0]] * 2)


def covered_pixels(xyxy: ArrayLike, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns of an image that a box touches."""
    x0, y0, x1, y1 = clip_xyxy(xyxy, shape)
    return np.s_[int(y0) : int(np.ceil(y1)), int(x0) : int(np.ceil(x1))]


def warp(
    image: NDArray[Any], view: View, shape: tuple[int, int], *, fill: tuple[int, ...] | None = GREY
) -> NDArray[Any]:
    """Renders a view of this (height, width), with `fill` wherever it leaves the image.

    None repeats the image's edge, for a view that stays inside.
    """
    seen = move_xyxy([0, 0, shape[1], shape[0]], inverse(view))
    rows, columns = covered_pixels(seen + np.array([-1, -1, 1, 1]), image.shape)
    image, view = image[rows, columns], view @ shift(columns.start, rows.start)
    if fill and not image.size:
        image = np.full((1, 1, *image.shape[2:]), fill[: (*image.shape, 1)[2]], image.dtype)

    # Bilinear sampling aliases below half size. At exactly half it averages pairs, and fast.
    while True:
        sides = np.array(image.shape[1::-1])
        step = 1 + ((np.linalg.norm(view[:2, :2], axis=0) < 0.5) & (sides > 1))
        if step.max() == 1:
            break
        width, height = sides // step
        image = cv2.resize(image[: height * step[1], : width * step[0]], (width, height))
        view = view @ np.diag([*step, 1])
    on_centres = shift(-0.5, -0.5) @ view @ shift(0.5, 0.5)
    mode = cv2.BORDER_CONSTANT if fill else cv2.BORDER_REPLICATE
    return cv2.warpAffine(
        image, on_centres[:2], shape[::-1], None, cv2.INTER_LINEAR, mode, fill or 0
    )


def resize(image: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    """The whole image, stretched to this size."""
    view = np.diag([width / image.shape[1], height / image.shape[0], 1])
    return warp(image, view, (height, width), fill=None)
