"""The paper's pipeline figure: every step from a box to its mask. Host code."""

import cv2
import numpy as np

from extract import pipeline
from extract.drawing import draw, sheet
from extract.params import Params
from extract.results import Targets
from vision_jax import affine
from vision_jax.images import Rgb
from vision_jax.pictures import PALETTE

SIDE = 256


def explain(params: Params, photo: Rgb, target: Targets, method: str) -> Rgb:
    """A row of pictures for one target. Weights and the solution are black at 0 and white at 1."""
    crop, region, solved = pipeline.mask_steps(params.evidence, photo, target.boxes[0], method)
    labels, background, foreground, solution = map(np.asarray, solved)

    def enlarged(image: np.ndarray, how: int = cv2.INTER_LINEAR) -> np.ndarray:
        return cv2.resize(image, (SIDE, SIDE), interpolation=how)

    crop, labels = enlarged(crop), enlarged(labels, cv2.INTER_NEAREST_EXACT)
    borders = np.diff(labels, axis=0, append=0) | np.diff(labels, axis=1, append=0)
    outlined = np.where(borders[..., None], PALETTE[1], crop)
    mask = target.masks[0] * np.uint8(255)
    mask = affine.warp(mask, affine.view_of(region, SIDE), (SIDE, SIDE), fill=(0,))
    cut_out = np.where(mask[..., None] > 127, crop, 255)

    def painted(values: np.ndarray) -> np.ndarray:
        return 255 * np.dstack([values.clip(0, 1)[labels]] * 3)

    pictures = {
        "box": draw(photo, target),
        "crop": crop,
        "network cells" if method == "evidence" else "superpixels": outlined,
        "background weight": painted(background),
        "foreground weight": painted(foreground),
        "solution": painted(solution),
        "mask": cut_out,
    }
    return sheet([[(name, one.astype(np.uint8)) for name, one in pictures.items()]], SIDE)
