"""GlanceNet as published (Chen, Wang and Li, 2018), with the loss of YOLOv2, which it resembles."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, Real

from glance_jax.boxes import iou_xyxy
from vision_jax.layers import ConvNorm, max_pool
from vision_jax.mobilenet import check_size

CLASSES = ("chair", "bird", "bottle", "cat", "tvmonitor")
POOLINGS = 5
CELL = 2**POOLINGS
# Widths and heights in cells.
ANCHORS = np.array(
    [[1.08, 1.19], [3.42, 4.41], [6.63, 11.38], [9.42, 5.11], [16.62, 10.52]], np.float32
)
OBJECT_WEIGHT = 5.0
IGNORE_IOU = 0.6


@dataclass(frozen=True)
class PaperGlanceConfig:
    """What the published detector's weights do not say about it.

    Attributes:
        classes: Their names, in the order of the outputs.
        size: The side of the square canvas, a multiple of 32.
        width: Channels in the first convolution. They double up to the seventh.
        min_score: The default score threshold. Training chooses it on held-out photos.
    """

    part: ClassVar[str] = "glance"
    kind: ClassVar[str] = "glance_paper"

    classes: tuple[str, ...] = CLASSES
    size: int = 416
    width: int = 16
    min_score: float = 0.25

    def __post_init__(self) -> None:
        check_size(self.size)

    def module(self) -> nn.Module:
        """The network."""
        return PaperGlanceNet(self)


class AnchorGrid(NamedTuple):
    """The last convolution's outputs: x, y, width, height, confidence, then the classes."""

    raw: Float[Array, "*b rows columns anchors outputs"]

    @property
    def boxes(self) -> Float[Array, "*b n 4"]:
        """In canvas pixels. A centre is logistic within its cell, and a size scales its anchor."""
        *batch, rows, columns, _, _ = self.raw.shape
        corners = np.mgrid[:rows, :columns][::-1].transpose(1, 2, 0)[:, :, None]
        centres = corners + jax.nn.sigmoid(self.raw[..., :2])
        reach = ANCHORS / 2 * jnp.exp(jnp.minimum(self.raw[..., 2:4], 5))
        return CELL * jnp.concatenate([centres - reach, centres + reach], -1).reshape(*batch, -1, 4)

    @property
    def scores(self) -> Float[Array, "*b n classes"]:
        """The logistic confidence times the softmax over classes."""
        scores = jax.nn.sigmoid(self.raw[..., 4:5]) * jax.nn.softmax(self.raw[..., 5:])
        return scores.reshape(*scores.shape[:-4], -1, scores.shape[-1])


class PaperGlanceNet(nn.Module):
    """Nine convolutions, the first five of them pooled, and the last one 1x1 and linear."""

    config: PaperGlanceConfig

    @nn.compact
    def __call__(self, canvas: Real[Array, "b h w 3"], train: bool = False) -> AnchorGrid:
        x = jnp.float32(canvas) / 255
        for index, times in enumerate((1, 2, 4, 8, 16, 32, 64, 64)):
            x = ConvNorm(times * self.config.width, 3, name=f"conv_{index + 1}")(x, train)
            x = max_pool(x) if index < POOLINGS else x
        outputs = len(ANCHORS) * (5 + len(self.config.classes))
        x = nn.Dense(outputs, kernel_init=nn.initializers.normal(0.01), name="conv_9")(x)
        return AnchorGrid(x.reshape(*x.shape[:3], len(ANCHORS), -1))


def anchor_losses(
    grid: AnchorGrid, boxes: Float[Array, "b n 4"], classes: Int[Array, "b n"]
) -> dict[str, Float[Array, ""]]:
    """The terms of the loss of Redmon and Farhadi (2017), as means over the batch.

    An object belongs to the cell of its centre, and there to the free anchor nearest to its shape.
    That box learns its place, its class, and its own IoU as its confidence. Every other box learns
    a confidence of zero, unless it overlaps an object by over 0.6. Padding comes last, as class -1.
    """
    return jax.tree.map(jnp.mean, jax.vmap(_canvas_losses)(grid, boxes, classes))


def _canvas_losses(grid: AnchorGrid, boxes: Array, classes: Array) -> dict[str, Array]:
    real, (rows, columns, anchors, outputs) = classes >= 0, grid.raw.shape
    centres = (boxes[:, :2] + boxes[:, 2:]) / (2 * CELL)
    sides = jnp.maximum(boxes[:, 2:] - boxes[:, :2], 1) / CELL
    cells = jnp.floor(centres).astype(int).clip(0, np.array([columns, rows]) - 1)
    at_origin = [jnp.concatenate([0 * one, one], -1) for one in (sides[:, None], ANCHORS)]
    cell = cells[:, 1] * columns + cells[:, 0]
    anchor = _free_anchors(cell, iou_xyxy(*at_origin), rows * columns)
    owner = cell * anchors + anchor

    raw = grid.raw.reshape(-1, outputs)
    own, confidence = raw[owner], jax.nn.sigmoid(raw[:, 4])
    iou = iou_xyxy(boxes[:, None], jax.lax.stop_gradient(grid.boxes)) * real[:, None]
    empty = (iou.max(0) <= IGNORE_IOU).at[jnp.where(real, owner, len(raw))].set(False, mode="drop")
    place = optax.squared_error(jax.nn.sigmoid(own[:, :2]), centres - cells)
    size = optax.squared_error(own[:, 2:4], jnp.log(sides / jnp.asarray(ANCHORS)[anchor]))
    each_object = {
        "box": (2 - sides.prod(1) / (rows * columns)) * (place + size).sum(1) / 2,
        "object": OBJECT_WEIGHT * optax.l2_loss(confidence[owner], jax.vmap(jnp.take)(iou, owner)),
        "class": optax.softmax_cross_entropy_with_integer_labels(own[:, 5:], classes.clip(0)),
    }
    terms = {name: (real * term).sum() for name, term in each_object.items()}
    return terms | {"no_object": (empty * optax.l2_loss(confidence)).sum()}


def _free_anchors(cell: Int[Array, " n"], fit: Float[Array, "n anchors"], cells: int) -> Array:
    """Objects choose in turn. Two bottles on one anchor would teach it the gap between them."""

    def choose(taken: Array, one: tuple[Array, Array]) -> tuple[Array, Array]:
        cell, fit = one
        anchor = (fit - taken[cell]).argmax()
        return taken.at[cell, anchor].add(1), anchor

    return jax.lax.scan(choose, jnp.zeros((cells, len(ANCHORS))), (cell, fit))[1]
