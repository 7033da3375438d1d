"""The one way to cut a view from a photo, in training and in prediction. Host code.

A view is a 3x3 matrix from photo coordinates to view coordinates. In both, pixel (row i,
column j) covers x from j to j + 1 and y from i to i + 1.
"""

import math
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

View: TypeAlias = NDArray[np.float64]

GREY = (124, 116, 104)  # ImageNet's mean colour, which the trunks see as zero.
# OpenCV shares a job of more values than the first among threads. They then spin on the cores that
# XLA needs, for longer than they save on any job below the second.
BAND, LARGE = 2**16, 2**20


def view_of(xyxy: ArrayLike, size: int, *, flip: bool = False, degrees: float = 0.0) -> View:
    """The view that stretches a region over a square, then mirrors and turns it."""
    x0, y0, x1, y1 = np.asarray(xyxy, np.float64).tolist()
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    across, down = (-size if flip else size) / (x1 - x0), size / (y1 - y0)
    turned = (cos * across, -sin * down), (sin * across, cos * down)
    rows = [[a, b, (size - a * (x0 + x1) - b * (y0 + y1)) / 2] for a, b in turned]
    return np.array([*rows, [0, 0, 1]])


def shift(x: float, y: float) -> View:
    """The view that moves everything right by x and down by y."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def inverse(view: View) -> View:
    """From the view back to the photo."""
    return np.array([*cv2.invertAffineTransform(view[:2]).tolist(), [0, 0, 1]])


def move_xyxy(xyxy: ArrayLike, view: View) -> NDArray[np.float64]:
    """The upright boxes around boxes seen through a view."""
    corners = np.asarray(xyxy)[..., [[0, 1], [2, 1], [0, 3], [2, 3]]] @ view[:2, :2].T + view[:2, 2]
    return np.concatenate([corners.min(-2), corners.max(-2)], axis=-1)


def clip_xyxy(xyxy: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
    """The parts of boxes inside an image of this (height, width)."""
    return np.minimum(np.maximum(xyxy, 0), [shape[1], shape[0]] * 2)


def covered_pixels(xyxy: ArrayLike, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns of an image that a box touches."""
    x0, y0, x1, y1 = clip_xyxy(xyxy, shape).tolist()
    return slice(int(y0), math.ceil(y1)), slice(int(x0), math.ceil(x1))


def warp(
    image: NDArray[Any], view: View, shape: tuple[int, int], *, fill: tuple[int, ...] | None = GREY
) -> NDArray[Any]:
    """Renders a view of this (height, width), with `fill` wherever it leaves the image.

    None repeats the image's edge, for a view that stays inside.
    """
    height, width = shape
    xs, ys, _ = (inverse(view) @ [[0, width, 0, width], [0, 0, height, height], [1] * 4]).tolist()
    needed = [min(xs) - 1, min(ys) - 1, max(xs) + 1, max(ys) + 1]
    rows, columns = covered_pixels(needed, image.shape)
    image, view = image[rows, columns], view @ shift(columns.start, rows.start)
    if fill and not image.size:
        image = np.full((1, 1, *image.shape[2:]), fill[: (*image.shape, 1)[2]], image.dtype)

    # Bilinear sampling aliases below half size. At exactly half it averages pairs, and fast.
    while True:
        zooms = zip(np.hypot(*view[:2, :2]).tolist(), image.shape[1::-1], strict=True)
        across, down = (1 + (zoom < 0.5 and side > 1) for zoom, side in zooms)
        if across == down == 1:
            break
        image, view = _shrunk(image, across, down), view * [across, down, 1]

    seen = np.empty((*shape, *image.shape[2:]), image.dtype)
    mode = cv2.BORDER_CONSTANT if fill else cv2.BORDER_REPLICATE
    on_centres = (shift(-0.5, -0.5) @ view @ shift(0.5, 0.5))[:2]
    for _, band in _bands(seen):
        size = band.shape[1::-1]
        cv2.warpAffine(image, on_centres, size, band, cv2.INTER_LINEAR, mode, fill or 0)
        on_centres[1, 2] -= len(band)
    return seen


def resize(image: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    """The whole image, stretched to this size."""
    view = np.diag([width / image.shape[1], height / image.shape[0], 1])
    return warp(image, view, (height, width), fill=None)


class Pyramid:
    """An image with its halvings, for views that would each halve it again."""

    def __init__(self, image: NDArray[Any], side: float = math.inf) -> None:
        """It is halved while both sides are over twice `side`; by default, never."""
        self.levels, self.shape = [image], image.shape
        while min(self.levels[-1].shape[:2]) > 2 * side:
            self.levels.append(_shrunk(self.levels[-1], 2, 2))

    def warp(self, view: View, side: int, *, fill: tuple[int, ...] | None = GREY) -> NDArray[Any]:
        """A square view, from the smallest level that has the pixels for it."""
        level = 0
        while level + 1 < len(self.levels) and np.hypot(*view[:2, :2]).max() < 0.5:
            level, view = level + 1, view * [2, 2, 1]
        return warp(self.levels[level], view, (side, side), fill=fill)


def _shrunk(image: NDArray[Any], across: int, down: int) -> NDArray[Any]:
    """By a factor of one or two on each axis."""
    small = np.empty((len(image) // down, image.shape[1] // across, *image.shape[2:]), image.dtype)
    for top, band in _bands(small):
        rows = image[top * down : (top + len(band)) * down, : band.shape[1] * across]
        cv2.resize(rows, band.shape[1::-1], band)
    return small


def _bands(image: NDArray[Any]) -> list[tuple[int, NDArray[Any]]]:
    """The parts for OpenCV to write one by one, each with its first row."""
    rows = len(image) if image.size > LARGE else max(BAND // image[0].size, 1)
    return [(top, image[top : top + rows]) for top in range(0, len(image), rows)]
