"""The detector's loss: task-aligned assignment (Feng et al., 2021), cross-entropy and GIoU."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from glance_jax.boxes import giou_xyxy, iou_xyxy
from glance_jax.model import STRIDE, Grid

CELLS_PER_OBJECT = 8
BOX_WEIGHT = 2.5


def assign(
    grid: Grid, boxes: Float[Array, "n 4"], classes: Int[Array, " n"]
) -> tuple[Int[Array, " cells"], Float[Array, " cells"]]:
    """Each cell's object, and the score that the cell should give it: zero for background.

    An object takes the cells inside it that already predict it best, by score^0.5 * IoU^6. The
    best is asked for the object's highest IoU as its score. A class of -1 marks padding.
    """
    middle, half = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    reach = jnp.maximum(half, STRIDE / 2)  # Even the smallest box has a cell.
    inside = (abs(grid.centres - middle[:, None]) <= reach[:, None]).all(-1)
    iou = iou_xyxy(boxes[:, None], grid.boxes) * inside * (classes >= 0)[:, None]
    alignment = jnp.sqrt(jax.nn.sigmoid(grid.logits.T[classes])) * iou**6
    cut = alignment.max(1, keepdims=True)
    for _ in range(CELLS_PER_OBJECT - 1):  # `lax.top_k` sorts every row on a CPU.
        cut = jnp.where(alignment < cut, alignment, 0).max(1, keepdims=True)
    claims = iou * (alignment >= cut)
    owner = claims.argmax(0)
    owned = (owner == jnp.arange(len(boxes))[:, None]) & (claims > 0)
    alignment, iou = alignment * owned, iou * owned
    relative = alignment / jnp.maximum(alignment.max(1, keepdims=True), 1e-30)
    return owner, (relative * iou.max(1, keepdims=True)).sum(0)


def detection_losses(
    grid: Grid, boxes: Float[Array, "b n 4"], classes: Int[Array, "b n"]
) -> dict[str, Float[Array, ""]]:
    """The terms of a batch's loss, each for one unit of target score."""
    owner, quality = jax.vmap(assign)(jax.lax.stop_gradient(grid), boxes, classes)
    boxes, classes = (jax.vmap(lambda x, i: x[i])(x, owner) for x in (boxes, classes))
    targets = jax.nn.one_hot(classes, grid.logits.shape[-1]) * quality[..., None]
    total = jnp.maximum(quality.sum(), 1)
    return {
        "class": optax.sigmoid_binary_cross_entropy(grid.logits, targets).sum() / total,
        "box": BOX_WEIGHT * (quality * (1 - giou_xyxy(grid.boxes, boxes))).sum() / total,
    }
