"""Overlaps of x0 y0 x1 y1 boxes. Arguments broadcast, and may be NumPy or JAX arrays."""

from typing import TypeVar

import numpy as np
from jax import Array

Boxes = TypeVar("Boxes", np.ndarray, Array)

TINY = 1e-9


def area_xyxy(boxes: Boxes) -> Boxes:
    """Zero for an inverted box."""
    return (boxes[..., 2] - boxes[..., 0]).clip(0) * (boxes[..., 3] - boxes[..., 1]).clip(0)


def iou_xyxy(a: Boxes, b: Boxes) -> Boxes:
    """Intersection over union."""
    shared = _span_area(a, b, inner=True)
    return shared / (area_xyxy(a) + area_xyxy(b) - shared).clip(TINY)


def giou_xyxy(a: Boxes, b: Boxes) -> Boxes:
    """IoU less the share of the enclosing box that neither covers. Rezatofighi et al. (2019)."""
    union = area_xyxy(a) + area_xyxy(b) - _span_area(a, b, inner=True)
    return iou_xyxy(a, b) - 1 + union / (_span_area(a, b, inner=False) + TINY)


def _span_area(a: Boxes, b: Boxes, *, inner: bool) -> Boxes:
    """The area of the intersection, or of the enclosing box."""
    xp = a.__array_namespace__()
    start, end = (xp.maximum, xp.minimum) if inner else (xp.minimum, xp.maximum)
    sides = (end(a[..., 2:], b[..., 2:]) - start(a[..., :2], b[..., :2])).clip(0)
    return sides[..., 0] * sides[..., 1]
