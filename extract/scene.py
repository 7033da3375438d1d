"""All the masks of one photo, and which of them gets a pixel that several claim. Host code."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from extract.crops import CropMask, Window
from extract.depth import DepthMap
from extract.grasps import Grasp, find_grasps
from glance_jax.boxes import area_xyxy, iou_xyxy

BAND = 128  # Rows settled at a time, which stay in the cache.


@dataclass(frozen=True, eq=False)
class Scene:
    """What a `Targets` shares with every part of it, so that indexing changes no mask or grasp.

    Attributes:
        crop_masks: One for each target.
        shape: The photo's (height, width).
        scores: Those of detected targets, whose masks never overlap. None for a caller's boxes.
        depth: The photo's depth, if it is known.
    """

    crop_masks: Sequence[CropMask]
    shape: tuple[int, int]
    scores: NDArray[np.float32] | None = None
    depth: DepthMap | None = None

    def mask(self, row: int) -> tuple[Window, NDArray[np.bool_]]:
        """The window of the photo that a target's mask lies in, and the mask there."""
        if row not in self._contested:
            return self.crop_masks[row].enlarged(self.shape)
        window = self.crop_masks[row].window(self.shape)
        return window, self._owners[window] == row + 1

    @cached_property
    def grasps(self) -> list[Grasp | None]:
        """One for each target."""
        return find_grasps(map(self.mask, range(len(self.crop_masks))), self.depth)

    @cached_property
    def _contested(self) -> list[int]:
        """The targets whose windows overlap another's."""
        if self.scores is None or len(self.scores) < 2:
            return []
        regions = np.array([one.region for one in self.crop_masks]) + np.array([-1, -1, 1, 1])
        return np.flatnonzero((iou_xyxy(regions[:, None], regions) > 0).sum(1) > 1).tolist()

    @cached_property
    def _owners(self) -> NDArray[np.uint8]:
        """1 + the row of each pixel's contested target: that of the highest weighted soft mask.

        The score is in the weight so that a second guess at an object cannot eat into it, and the
        area so that a small object keeps its pixels in front of a large one.
        """
        assert self.scores is not None
        areas = np.array([area_xyxy(one.region) * (one.soft.mean() + 1) for one in self.crop_masks])
        weights = self.scores / areas**0.25
        owners, claims = np.zeros(self.shape, np.uint8), np.zeros(self.shape, np.uint16)
        for row in self._contested:
            window, soft = self.crop_masks[row].above_cut(self.shape)
            weight = np.uint16(np.ceil(255 * weights[row] / weights.max()))
            for top in range(0, len(soft), BAND):
                band = np.s_[top : top + BAND]
                claim, best, owner = soft[band] * weight, claims[window][band], owners[window][band]
                won = (claim > best).view(np.uint8) * np.uint8(row + 1)
                np.maximum(owner, won, out=owner)  # Rows come in rising order.
                np.maximum(best, claim, out=best)
        return owners
