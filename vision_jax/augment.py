"""Random changes of framing and colour for training. Host code."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from vision_jax import affine
from vision_jax.images import Rgb

GAMMA = 2.2


def random_view(
    rng: np.random.Generator,
    xyxy: ArrayLike,
    size: int,
    *,
    zoom: tuple[float, float] = (1.0, 1.0),
    stretch: float = 1.0,
    slide: float = 0.0,
    degrees: float = 0.0,
) -> affine.View:
    """`affine.view_of` a region, mirrored half of the time.

    Args:
        rng: The source of chance.
        xyxy: The region.
        size: The side of the view.
        zoom: The range of magnification.
        stretch: The most by which the aspect ratio is multiplied or divided.
        slide: The most by which the region moves, as a share of its size.
        degrees: The most by which it turns, either way.
    """
    low, high = np.reshape(xyxy, (2, 2))
    centre = (low + high) / 2 + rng.uniform(-slide, slide, 2) * (high - low)
    aspect = stretch ** (rng.uniform(-0.5, 0.5) * np.array([1, -1]))
    reach = (high - low) / 2 * aspect / np.exp(rng.uniform(*np.log(zoom)))
    flip, turn = rng.random() < 0.5, rng.uniform(-degrees, degrees)
    return affine.view_of([*(centre - reach), *(centre + reach)], size, flip=flip, degrees=turn)


def random_colours(rng: np.random.Generator, image: Rgb) -> Rgb:
    """Changes saturation, white balance, contrast and brightness, in one pass."""
    saturation, contrast = rng.uniform(0.5, 1.4), rng.uniform(0.75, 1.25)
    gains = rng.uniform(0.7, 1.25) * rng.uniform(0.93, 1.07, (3, 1))
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])
    offset = np.full((3, 1), 115 * (1 - contrast))
    return np.asarray(cv2.transform(image, gains * np.hstack([contrast * mix, offset])), np.uint8)


def dimmed(rng: np.random.Generator, image: Rgb, share: float, noise: float) -> Rgb:
    """The image at this share of the light, with Gaussian noise of this many levels."""
    grain = noise * rng.standard_normal(image.shape, np.float32)
    return np.rint(image * np.float32(share ** (1 / GAMMA)) + grain).clip(0, 255).astype(np.uint8)


def to_linear(image: Rgb) -> NDArray[np.float32]:
    """The light that the pixels stand for, in 0..1. Shade and exposure multiply this."""
    return np.asarray(cv2.LUT(image, np.linspace(0, 1, 256, dtype=np.float32) ** GAMMA))


def from_linear(light: NDArray[np.float32]) -> Rgb:
    """From light back to pixels."""
    return np.rint(255 * light.clip(0, 1) ** (1 / GAMMA)).astype(np.uint8)
