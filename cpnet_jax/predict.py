"""Multi-scale prediction: a map at each of the network's sizes, merged at the photo's."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import jax
import numpy as np
from jaxtyping import Array, Float, Real
from numpy.typing import NDArray

from cpnet_jax.accurate import AccurateShadowConfig
from cpnet_jax.fast import FastShadowConfig
from cpnet_jax.model import MERGES, CPNetConfig
from vision_jax import affine, pictures
from vision_jax.compiling import core
from vision_jax.errors import unknown
from vision_jax.images import Rgb
from vision_jax.network import Network
from vision_jax.threads import in_threads

ShadowConfig: TypeAlias = CPNetConfig | FastShadowConfig | AccurateShadowConfig

_paper_turn = threading.Lock()  # Each call of the paper's network takes hundreds of megabytes.


@dataclass(frozen=True, eq=False, repr=False)
class Shadows:
    """The shadows in one photo.

    Attributes:
        mask: (height, width), true where `probability` is above the weights' threshold.
        probability: (height, width) in 0..1.
        preview: A small copy of the photo, for a notebook to show.
    """

    mask: NDArray[np.bool_]
    probability: NDArray[np.float32]
    preview: Rgb | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The photo's (height, width)."""
        return self.mask.shape

    def __repr__(self) -> str:
        return f"Shadows({self.mask.mean():.1%} of the photo)"

    def _repr_png_(self) -> bytes | None:
        """The picture that a notebook shows."""
        if self.preview is None:
            return None
        picture, step = self.preview.copy(), pictures.preview_step(self.shape)
        pictures.tint(picture, self.mask[::step, ::step], pictures.PALETTE[0])
        return pictures.png(picture)


@core
def _square_to_map(
    network: Network[ShadowConfig], square: Real[Array, "s s 3"]
) -> Float[Array, "s s"]:
    """The probability that each pixel of one RGB square (0..255) is in shadow."""
    return jax.nn.sigmoid(jax.image.resize(network(square[None])[0], square.shape[:2], "linear"))


def exposed(config: ShadowConfig, square: Rgb) -> Rgb:
    """What the network is shown. All but the paper's get every photo at the same exposure."""
    if isinstance(config, CPNetConfig):
        return square
    brightest = np.percentile(square[::4, ::4].max(-1), 99)
    return np.asarray(cv2.convertScaleAbs(square, alpha=240 / max(brightest, 16)), np.uint8)


def scale_maps(network: Network[ShadowConfig], photo: Rgb) -> list[NDArray[np.float32]]:
    """The map of the whole photo, stretched over a square, at each scale."""
    to_map = _square_to_map(network)

    def at(size: int) -> NDArray[np.float32]:
        square = exposed(network.config, affine.resize(photo, size, size))
        with _paper_turn if isinstance(network.config, CPNetConfig) else nullcontext():
            return np.asarray(to_map(square))

    return list(in_threads(at, network.config.scales))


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
