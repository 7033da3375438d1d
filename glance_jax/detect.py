"""The first pure core: from a canvas to boxes, with decoding and NMS."""

from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Real
from numpy.typing import NDArray

from glance_jax.accurate import AccurateGlanceConfig
from glance_jax.boxes import iou_xyxy
from glance_jax.model import GlanceConfig
from glance_jax.paper import PaperGlanceConfig
from vision_jax.network import Network

DetectorConfig: TypeAlias = GlanceConfig | PaperGlanceConfig | AccurateGlanceConfig

MAX_DETECTIONS = 100
MAX_STRETCH = 1.8


class Detections(NamedTuple):
    """Best first. Unused rows have a score of zero."""

    boxes: Float[Array | np.ndarray, "*b n 4"]
    scores: Float[Array | np.ndarray, "*b n"]
    classes: Int[Array | np.ndarray, "*b n"]


def canvas_region(shape: tuple[int, ...]) -> NDArray[np.float64]:
    """The xyxy region, around a photo of this (height, width), that the square canvas shows.

    Stretching spends every canvas pixel on the photo. Only one wider than 16:9 gets a margin.
    """
    sides = np.array([shape[1], shape[0]], np.float64)
    padded = np.maximum(sides, sides.max() / MAX_STRETCH)
    return np.concatenate([sides - padded, sides + padded]) / 2


def suppress(
    boxes: Float[Array, "cells 4"],
    scores: Float[Array, "cells classes"],
    min_score: float | Array,
    *,
    max_iou: float = 0.45,
    rival_iou: float = 0.8,
    voting: bool = True,
) -> Detections:
    """Greedy non-maximum suppression within each class, down to `min_score`.

    A box that overlaps a kept one of another class by over `rival_iou` is a second guess at the
    same object, and its score is multiplied by 1 - the kept score. That leaves it at most 0.25.
    With `voting`, a kept box is the mean of itself and those that it suppresses, by squared score.
    """

    def unfinished(state: tuple[Array, Array, Detections]) -> Array:
        count, scores, _ = state
        return (count < MAX_DETECTIONS) & (scores.max() >= min_score) & (scores.max() > 0)

    def keep_best(state: tuple[Array, Array, Detections]) -> tuple[Array, Array, Detections]:
        count, scores, kept = state
        cell = scores.max(1).argmax()
        label, score = scores[cell].argmax(), scores[cell].max()
        iou = iou_xyxy(boxes[cell], boxes).at[cell].set(1)[:, None]
        same_class = jnp.arange(scores.shape[1]) == label
        votes = (iou[:, 0] > max_iou) * jnp.square(scores[:, label] / score)
        box = (votes * boxes.T).sum(1) / votes.sum() if voting else boxes[cell]
        scores *= jnp.where(same_class, iou <= max_iou, 1 - score * (iou > rival_iou))
        best = Detections(box, score, label)
        return count + 1, scores, jax.tree.map(lambda x, row: x.at[count].set(row), kept, best)

    rows = jnp.zeros(MAX_DETECTIONS, scores.dtype)
    empty = Detections(jnp.zeros((MAX_DETECTIONS, 4), boxes.dtype), rows, rows.astype(int))
    return jax.lax.while_loop(unfinished, keep_best, (jnp.array(0), scores, empty))[2]


def canvas_to_boxes(
    network: Network[DetectorConfig], canvas: Real[Array, "h w 3"], min_score: float | Array
) -> Detections:
    """The objects on one RGB canvas (0..255), in its pixels."""
    grid = network(canvas[None])
    published = isinstance(network.config, PaperGlanceConfig)
    return suppress(grid.boxes[0], grid.scores[0], min_score, voting=not published)
