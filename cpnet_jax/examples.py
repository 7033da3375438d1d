"""Augmented squares to train CPNet on. Host code."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cpnet_jax.compositor import composite
from cpnet_jax.model import CPNetConfig
from cpnet_jax.pairs import Labelled
from cpnet_jax.predict import ShadowConfig, exposed
from vision_jax import affine, augment

ZOOM = (1.2, 2.5)
DEGREES = 20.0
DIM_SHARE = 0.2


def paper_view(rng: np.random.Generator, shape: tuple[int, ...], size: int) -> affine.View:
    """A flip, a turn and a zoom into any part of the photo, each half of the time."""
    zoom = rng.uniform(*ZOOM) if rng.random() < 0.5 else 1.0
    degrees = DEGREES if rng.random() < 0.5 else 0.0
    whole, slide = [0, 0, shape[1], shape[0]], (1 - 1 / zoom) / 2
    return augment.random_view(rng, whole, size, zoom=(zoom, zoom), slide=slide, degrees=degrees)


def inner_view(rng: np.random.Generator, shape: tuple[int, ...], size: int) -> affine.View:
    """A flip and a mild zoom, for a network that predicts from whole photos at one scale."""
    zoom = 1 + 0.8 * rng.random() ** 2
    whole, slide = [0, 0, shape[1], shape[0]], (1 - 1 / zoom) / 2
    return augment.random_view(rng, whole, size, zoom=(zoom, zoom), slide=slide)


def training_square(
    pairs: Sequence[Labelled], config: ShadowConfig, index: int, rng: np.random.Generator | None
) -> dict[str, NDArray]:
    """A photo and its mask, stretched over a square. With no generator, that is all."""
    (photo, mask), size = pairs[index].load(), config.size
    paper = isinstance(config, CPNetConfig)
    view = affine.view_of([0, 0, *mask.shape[::-1]], size)
    if rng:
        view = (paper_view if paper else inner_view)(rng, mask.shape, size)
    if rng and not paper:
        photo = augment.random_colours(rng, photo)
        if rng.random() < DIM_SHARE:
            photo = augment.dimmed(rng, photo, rng.uniform(0.04, 0.4), rng.uniform(0, 6))
    photo = affine.warp(photo, view, (size, size))
    mask = affine.warp(mask * np.uint8(255), view, (size, size), fill=(0,)) > 127
    if rng and rng.random() < config.composite_share:
        photo, mask = composite(rng, photo, mask)
    return {"image": exposed(config, photo), "mask": mask}
