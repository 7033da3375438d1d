"""From a box to its crop, and from a crop's soft mask back to the photo. Host code."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vision_jax import affine
from vision_jax.errors import InputError

Window: TypeAlias = tuple[slice, slice]

SHADOW_SIZE = 64
SHADED_REACH = (0.9, 1.2)  # From the box's centre, in half sides: see `cast_shadow`.


class CropMask(NamedTuple):
    """A square soft mask in 0..255, and the xyxy region of the photo that it covers."""

    soft: NDArray[np.uint8]
    region: NDArray[np.float64]

    def window(self, shape: tuple[int, ...]) -> Window:
        """The rows and columns that it covers in a photo of this (height, width)."""
        return affine.covered_pixels(self.region, shape)

    def above_cut(self, shape: tuple[int, ...]) -> tuple[Window, NDArray[np.uint8]]:
        """Its window, and the soft mask there, which is zero outside the object."""
        window, soft, inside = self._cut(shape)
        return window, np.multiply(soft, inside.view(np.uint8), out=soft)

    def enlarged(self, shape: tuple[int, ...]) -> tuple[Window, NDArray[np.bool_]]:
        """Its window, and the mask there."""
        window, _, inside = self._cut(shape)
        return window, inside

    def _cut(self, shape: tuple[int, ...]) -> tuple[Window, NDArray[np.uint8], NDArray[np.bool_]]:
        """Cutting after the enlargement keeps edges smooth.

        The cut is at half of the highest value, so that a doubtful or tiny object still has a mask.
        """
        rows, columns = window = self.window(shape)
        to_photo = affine.inverse(affine.view_of(self.region, len(self.soft)))
        view = affine.shift(-columns.start, -rows.start) @ to_photo
        size = (rows.stop - rows.start, columns.stop - columns.start)
        soft = affine.warp(self.soft, view, size, fill=(0,))
        return window, soft, soft > soft.max() // 2


def checked_xyxy(boxes: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """A caller's boxes, or single box, as an (n, 4) array of usable ones."""
    expected = "boxes must be numbers of shape (n, 4), as x0 y0 x1 y1"
    try:
        array = np.array(boxes, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected}: {error}") from error
    if array.shape not in ((0,), (4,)) and array.shape[1:] != (4,):
        raise InputError(f"{expected}; got shape {array.shape}.")
    array = array.reshape(-1, 4)
    height, width = shape[:2]
    for index, box in enumerate(array):
        name = f"Box {index}, {box.tolist()},"
        if not np.isfinite(box).all():
            raise InputError(f"{name} is not finite.")
        if (box[2:] < box[:2]).any():
            raise InputError(f"{name} is inverted: boxes are x0 y0 x1 y1, with x0 <= x1, y0 <= y1.")
        if (box[2:] < 0).any() or (box[:2] > [width, height]).any():
            raise InputError(f"{name} lies outside the {width}x{height} photo.")
    return array


def grow_xyxy(box: ArrayLike, factor: float) -> NDArray[np.float64]:
    """The box scaled about its centre, from sides of at least one pixel."""
    x0, y0, x1, y1 = np.ravel(box).tolist()
    across, down = (max(side, 1) * factor for side in (x1 - x0, y1 - y0))
    return np.array([x0 + x1 - across, y0 + y1 - down, x0 + x1 + across, y0 + y1 + down]) / 2


def cast_shadow(
    shadow: NDArray[np.float32], box: ArrayLike, region: NDArray[np.float64]
) -> NDArray[np.float32]:
    """A photo's shadow probability over a crop's region, faded out towards the box's centre.

    A shadow in the middle of the box is most likely the object's own shaded side.
    """
    view = affine.view_of(region, SHADOW_SIZE)
    low, high = affine.move_xyxy(grow_xyxy(affine.clip_xyxy(box, shadow.shape), 1), view).reshape(
        2, 2
    )
    x, y = ((2 * np.arange(SHADOW_SIZE)[:, None] + 1 - low - high) / (high - low)).T
    outside = np.interp(np.hypot(x, y[:, None]), SHADED_REACH, [0, 1]).astype(np.float32)
    return outside * affine.warp(shadow, view, (SHADOW_SIZE, SHADOW_SIZE), fill=(0,))
