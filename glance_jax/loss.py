"""The detector's loss: task-aligned assignment (Feng et al., 2021), cross-entropy and GIoU."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from glance_jax.boxes import giou_xyxy, iou_xyxy
from glance_jax.grid import Grid
from glance_jax.model import STRIDE

CELLS_PER_OBJECT = 8
BOX_WEIGHT, DRAFT_WEIGHT, PRECISION_WEIGHT = 2.5, 1.5, 0.5


def assign(
    grid: Grid, boxes: Float[Array, "n 4"], classes: Int[Array, " n"]
) -> tuple[Int[Array, " cells"], Float[Array, " cells"]]:
    """Each cell's object, and the score that the cell should give it: zero for background.

    An object takes the cells inside it that already predict it best, by score^0.5 * IoU^6. The
    best is asked for the object's highest IoU as its score. A class of -1 marks padding.
    """
    iou = iou_xyxy(boxes[:, None], grid.boxes) * _inside(grid, boxes, classes)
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


def voting_losses(
    grid: Grid, boxes: Float[Array, "b n 4"], classes: Int[Array, "b n"]
) -> dict[str, Float[Array, ""]]:
    """`detection_losses`, and those of the drafts that were pooled, each for one object."""
    terms = jax.vmap(_draft_losses)(grid, boxes, classes)
    count = jnp.maximum((classes >= 0).sum(), 1)
    drafts = {name: term.sum() / count for name, term in terms.items()}
    return drafts | detection_losses(grid, boxes, classes)


def _draft_losses(
    grid: Grid, boxes: Float[Array, "n 4"], classes: Int[Array, " n"]
) -> dict[str, Float[Array, ""]]:
    """Every cell in an object votes, so each learns: GIoU, and each side's Laplace likelihood."""
    assert grid.drafts is not None
    assert grid.log_precision is not None
    iou = iou_xyxy(boxes[:, None], jax.lax.stop_gradient(grid.drafts))
    claims = (iou + 1e-3) * _inside(grid, boxes, classes)
    owner = claims.argmax(0)
    claims *= owner == jnp.arange(len(boxes))[:, None]
    share, true = (claims / claims.sum(1, keepdims=True).clip(1e-9)).sum(0), boxes[owner]
    error = abs(grid.drafts - true) / (jnp.tile(true[:, 2:] - true[:, :2], 2) + 8)
    laplace = (error * jnp.exp(grid.log_precision) - grid.log_precision).mean(-1) + 2
    return {
        "draft": DRAFT_WEIGHT * share @ (1 - giou_xyxy(grid.drafts, true)),
        "precision": PRECISION_WEIGHT * share @ laplace,
    }


def _inside(
    grid: Grid, boxes: Float[Array, "n 4"], classes: Int[Array, " n"]
) -> Bool[Array, "n cells"]:
    middle, half = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    reach = jnp.maximum(half, STRIDE / 2)  # Even the smallest box has a cell.
    return (abs(grid.centres - middle[:, None]) <= reach[:, None]).all(-1) & (classes >= 0)[:, None]
