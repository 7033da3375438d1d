"""Augmented crops to train the evidence network on. Host code."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from extract.accurate import AnyEvidenceConfig
from extract.crops import grow_xyxy
from extract.instances import Instance
from vision_jax import affine, augment

LOOSE_SHARE = 0.4  # Detected boxes are looser than true ones, and may cut the object.
TURNED_SHARE = 0.35
RECOLOURED_SHARE = 0.25


def training_crop(
    instances: Sequence[Instance],
    config: AnyEvidenceConfig,
    index: int,
    rng: np.random.Generator | None,
) -> dict[str, NDArray]:
    """A crop around an object's box, and its soft mask at half of the crop's size."""
    instance, size = instances[index], 2 * config.size
    photo, mask = instance.photo(), instance.mask().view(np.uint8) * np.uint8(255)
    turn, box = _jittered(rng, mask) if rng else (np.eye(3), instance.box)
    view = affine.view_of(grow_xyxy(box, config.margin), size) @ turn

    def shrunk(image: NDArray[np.uint8], factor: int) -> NDArray:
        return cv2.resize(image, (size // factor,) * 2, interpolation=cv2.INTER_AREA)

    crop = shrunk(affine.warp(photo, view, (size, size)), 2)
    if rng:
        crop = augment.random_colours(rng, crop)
        crop = crop[..., rng.permutation(3)] if rng.random() < RECOLOURED_SHARE else crop
    soft = shrunk(affine.warp(mask, view, (size, size), fill=(0,)), 4)
    return {"image": crop, "mask": soft.astype(np.float32) / 255}


def _jittered(rng: np.random.Generator, mask: NDArray[np.uint8]) -> tuple[affine.View, NDArray]:
    """A turn of the photo, and a box with errors around the turned object."""
    # Turning and recolouring make the few classes in the data stand for any object.
    degrees = float(rng.choice([25, 180], p=[0.7, 0.3])) if rng.random() < TURNED_SHARE else 0
    turn = augment.random_view(rng, [0, 0, 1, 1], 1, degrees=degrees)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    corners = np.concatenate(outlines)[:, 0]
    turned = affine.move_xyxy(np.hstack([corners, corners + 1]), turn)
    box = np.concatenate([turned[:, :2].min(0), turned[:, 2:].max(0)])
    return turn, loosened(rng, box) if rng.random() < LOOSE_SHARE else loosened(rng, box, 0.008)


def loosened(rng: np.random.Generator, box: NDArray, error: float = 0.06) -> NDArray:
    """The xyxy box with a normal error in each side, as a share of its size."""
    return box + error * rng.normal(size=4).clip(-2.5, 2.5) * np.tile(box[2:] - box[:2], 2)
