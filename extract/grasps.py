"""Where a parallel gripper should take each target, from its mask. Host code."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from extract.crops import Window
from extract.depth import DepthMap, Surface, fit_surface

ANGLES = np.radians(np.arange(-90, 90, 5))
FINGER = 0.2  # A fingertip's radius, as a share of the grasp point's depth in the mask.
MAX_SIDE = 160  # A larger mask is sampled every few pixels.


@dataclass(frozen=True, eq=False)
class Grasp:
    """How to take one target. Pixels are those of `boxes`: x to the right, and y down.

    Attributes:
        point: x and y of the pixel deepest inside the mask.
        angle: Of the line along which the fingers close: radians from +x towards +y, -π/2 to π/2.
        width: The opening that fits around the target on that line, in pixels.
        contacts: (2, 2): x and y at each end of that opening.
        finger_radius: Each fingertip is taken as a disc of this radius, just outside its contact.
        clearance: Pixels from those discs to the nearest other target. It is negative if no angle
            is free, and infinite if there is no other target.
        position: With depth, `point` in metres: x to the camera's right, y down and z ahead.
        normal: With depth, the surface's unit normal there, which faces the camera.
        width_metres: With depth, `width` in metres.
    """

    point: NDArray[np.float64]
    angle: float
    width: float
    contacts: NDArray[np.float64]
    finger_radius: float
    clearance: float
    position: NDArray[np.float64] | None = None
    normal: NDArray[np.float64] | None = None
    width_metres: float | None = None

    @property
    def fingers(self) -> NDArray[np.float64]:
        """(2, 2): x and y of each fingertip's centre."""
        outward = np.outer([-1, 1], [np.cos(self.angle), np.sin(self.angle)])
        return self.contacts + self.finger_radius * outward


class Shape(NamedTuple):
    """A mask, sampled every `step` pixels. `origin` is the x and y of its first sample."""

    mask: NDArray[np.uint8]
    origin: NDArray[np.float64]
    step: int
    outline: NDArray[np.float64]

    def distance(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """From (n, 2) points to the mask's edge, negative inside."""
        squared = (self.outline**2).sum(1) - 2 * points @ self.outline.T
        nearest = np.sqrt((squared.min(1) + (points**2).sum(1)).clip(0))
        inside = _look_up(self.mask, *((points - self.origin) / self.step).T[:, None])[0]
        return np.where(inside, -nearest, nearest) - self.step / 2


def find_grasps(
    masks: Iterable[tuple[Window, NDArray[np.bool_]]], depth: DepthMap | None = None
) -> list[Grasp | None]:
    """A grasp for each mask of one photo, or None for an empty one. It holds one at a time."""
    shapes = [_sampled(*one) for one in masks]
    present = [shape for shape in shapes if shape is not None]
    bounds = np.reshape([[one.outline.min(0), one.outline.max(0)] for one in present], (-1, 2, 2))

    def grasp(shape: Shape) -> Grasp:
        own = shape.outline.min(0), shape.outline.max(0)
        gaps = np.hypot(*np.maximum(bounds[:, 0] - own[1], own[0] - bounds[:, 1]).clip(0).T)
        others = [(gaps[n], present[n]) for n in gaps.argsort() if present[n] is not shape]
        return _grasp(shape, others, depth)

    return [None if shape is None else grasp(shape) for shape in shapes]


def _look_up(plane: NDArray, x: NDArray, y: NDArray) -> NDArray:
    """A plane's values nearest to 2-D arrays of points, and those of its edge beyond that."""
    x, y = (one.astype(np.float32) for one in (x, y))
    return cv2.remap(plane, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


def _pixels(mask: NDArray) -> NDArray[np.int32]:
    """The (n, 2) x and y where a mask is set, row by row."""
    return np.asarray(cv2.findNonZero(mask.view(np.uint8)), np.int32).reshape(-1, 2)


def _sampled(window: Window, mask: NDArray[np.bool_]) -> Shape | None:
    if not mask.any():
        return None
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    step = -(-max(width, height) // MAX_SIDE)
    x += int(mask[y, x:].argmax()) % step  # So that a thin mask is not missed altogether.
    samples = mask[y : y + height : step, x : x + width : step].view(np.uint8)
    border = 3 + int(FINGER * min(samples.shape))
    samples = np.pad(samples, border)
    origin = np.array([window[1].start + x, window[0].start + y]) + 0.5 - border * step
    rims, _ = cv2.findContours(samples, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    return Shape(samples, origin, step, origin + step * np.concatenate(rims)[:, 0])


def _grasp(shape: Shape, others: Sequence[tuple[float, Shape]], depth: DepthMap | None) -> Grasp:
    """`others` come nearest first, each with the gap between its bounds and this shape's."""
    inward, outward = (
        shape.step * (cv2.distanceTransform(side, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) - 0.5)
        for side in (shape.mask, 1 - shape.mask)
    )
    # A bar is equally deep all along, and is best held in the middle.
    deepest, moments = _pixels(inward >= inward.max() - shape.step / 4), cv2.moments(shape.mask)
    centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    middle = deepest[np.square(deepest - centroid).sum(1).argmin()]
    point, thickness = shape.origin + shape.step * middle, float(inward.max())
    radius = max(FINGER * thickness, shape.step)

    # Each finger slides out from the point, to the first place that has room for it.
    rays = np.stack([np.cos(ANGLES), np.sin(ANGLES)], -1) * np.array([-1, 1])[:, None, None]
    strides = np.arange(0, np.hypot(*shape.mask.shape), 0.5)
    x, y = middle[:, None, None] + rays.reshape(-1, 2).T[..., None] * strides
    room = _look_up(outward, x, y).reshape(2, len(ANGLES), -1)
    first = (room >= radius).argmax(-1)
    spare = np.take_along_axis(room, first[..., None], -1)[..., 0] - radius
    reach = shape.step * strides[first] - spare
    fingers = (point + rays * reach[..., None]).reshape(-1, 2)
    clearances = np.full(len(ANGLES), np.inf)
    for gap, other in others:
        if gap - 3 * radius - other.step > clearances.max():
            break
        clearances = np.minimum(clearances, other.distance(fingers).reshape(2, -1).min(0) - radius)

    # The narrowest opening is square to the sides, where fingers do not slip. It is taken among
    # the angles with a finger's width to spare, which covers the masks' errors.
    widths = reach.sum(0) - 2 * radius
    smoothed = sum(np.roll(widths, shift) for shift in range(-2, 3))
    best = np.where(clearances >= min(2 * radius, clearances.max()), smoothed, np.inf).argmin()
    contacts = point + rays[:, best] * (reach[:, best, None] - radius)
    angle, width, clearance = (float(row[best]) for row in (ANGLES, widths, clearances))
    flat = Grasp(point, angle, width, contacts, radius, clearance)
    if depth is None:
        return flat
    inside = shape.origin + shape.step * _pixels(shape.mask)
    return _lifted(flat, fit_surface(depth, inside, point, thickness))


def _lifted(grasp: Grasp, surface: Surface | None) -> Grasp:
    if surface is None:
        return grasp
    position, left, right = surface.at(np.vstack([grasp.point, grasp.contacts]))
    width = float(np.linalg.norm(left - right))
    return replace(grasp, position=position, normal=surface.normal(), width_metres=width)
