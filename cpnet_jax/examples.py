"""Augmented squares to train CPNet on. Host code."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cpnet_jax.compositor import composite
from cpnet_jax.model import CPNetConfig
from cpnet_jax.pairs import Labelled
from vision_jax import affine, augment

ZOOM = (1.2, 2.5)
DEGREES = 20.0


def paper_view(rng: np.random.Generator, shape: tuple[int, ...], size: int) -> affine.View:
    """A flip, a turn and a zoom into any part of the photo, each half of the time."""
    zoom = rng.uniform(*ZOOM) if rng.random() < 0.5 else 1.0
    degrees = DEGREES if rng.random() < 0.5 else 0.0
    whole, slide = [0, 0, shape[1], shape[0]], (1 - 1 / zoom) / 2
    return augment.random_view(rng, whole, size, zoom=(zoom, zoom), slide=slide, degrees=degrees)


def training_square(
    pairs: Sequence[Labelled], config: CPNetConfig, index: int, rng: np.random.Generator | None
) -> dict[str, NDArray]:
    """A photo and its mask, stretched over a square. With no generator, that is all."""
    (photo, mask), size = pairs[index].load(), config.size
    view = affine.view_of([0, 0, *mask.shape[::-1]], size)
    if rng:
        view = paper_view(rng, mask.shape, size)
    photo = affine.warp(photo, view, (size, size))
    mask = affine.warp(mask * np.uint8(255), view, (size, size), fill=(0,)) > 127
    if rng and rng.random() < config.composite_share:
        photo, mask = composite(rng, photo, mask)
    return {"square": photo, "mask": mask}
