"""Multi-scale prediction: a map at each of the network's sizes, merged at the photo's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import jax
import numpy as np
from jaxtyping import Array, Float, Real
from numpy.typing import NDArray

from cpnet_jax.model import MERGES, CPNet, CPNetConfig
from vision_jax import affine
from vision_jax.errors import unknown
from vision_jax.images import Rgb
from vision_jax.weights import Network


@dataclass(frozen=True, eq=False, repr=False)
class Shadows:
    """The shadows in one photo.

    Attributes:
        mask: (height, width), true where `probability` is above the weights' threshold.
        probability: (height, width) in 0..1.
    """

    mask: NDArray[np.bool_]
    probability: NDArray[np.float32]

    @property
    def shape(self) -> tuple[int, ...]:
        """The photo's (height, width)."""
        return self.mask.shape

    def __repr__(self) -> str:
        return f"Shadows({self.mask.mean():.1%} of the photo)"


@jax.jit
def square_to_map(
    network: Network[CPNetConfig], square: Real[Array, "s s 3"]
) -> Float[Array, "s s"]:
    """The probability that each pixel of one RGB square (0..255) is in shadow."""
    logits: Any = CPNet(network.config).apply(network.variables, square[None])
    return jax.nn.sigmoid(logits[0])


def scale_maps(network: Network[CPNetConfig], photo: Rgb) -> list[NDArray[np.float32]]:
    """The map of the whole photo, stretched over a square, at each scale."""
    squares = (affine.resize(photo, size, size) for size in network.config.scales)
    return [np.asarray(square_to_map(network, square)) for square in squares]


def merged(
    maps: Sequence[NDArray[np.float32]], shape: tuple[int, ...], merge: str, threshold: float
) -> Shadows:
    """The maps as one, of this (height, width).

    The highest of the maps is above the threshold just where any one is, so it serves for "or".
    """
    if merge not in MERGES:
        raise unknown("merge", merge, MERGES)
    probability = np.zeros(shape[:2], np.float32)
    for one in maps:
        enlarged = cv2.resize(one, (shape[1], shape[0]))
        (np.maximum if merge == "or" else np.add)(probability, enlarged, out=probability)
    if merge == "mean":
        probability /= len(maps)
    return Shadows(probability > threshold, probability.clip(0, 1, out=probability))
