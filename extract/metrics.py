"""How well one mask agrees with another, in its area and along its edge. Host code."""

import cv2
import numpy as np
from numpy.typing import NDArray

RIM_SHARE = 0.0075


def mask_iou(a: NDArray[np.bool_], b: NDArray[np.bool_]) -> float:
    """Intersection over union. Two empty masks agree."""
    union = np.count_nonzero(a | b)
    return float(np.count_nonzero(a & b) / union) if union else 1.0


def edge_iou(a: NDArray[np.bool_], b: NDArray[np.bool_]) -> float:
    """The IoU of the masks' inner rims, 0.75% of the diagonal wide. Cheng et al. (2021)."""
    width = max(1, round(RIM_SHARE * float(np.hypot(*a.shape))))
    square = np.ones((2 * width + 1,) * 2, np.uint8)
    cores = [cv2.erode(mask.astype(np.uint8), square, borderValue=(0,)) > 0 for mask in (a, b)]
    return mask_iou(a & ~cores[0], b & ~cores[1])
