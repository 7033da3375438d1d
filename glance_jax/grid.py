"""What every detector gives: a box and class scores for each cell of a grid."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float


class Grid(NamedTuple):
    """Every cell's prediction, in canvas pixels. The optional fields are for training alone."""

    boxes: Float[Array, "*b cells 4"]
    logits: Float[Array, "*b cells classes"]
    centres: Float[Array, "*b cells 2"]
    features: Float[Array, "*b rows columns d"] | None = None
    drafts: Float[Array, "*b cells 4"] | None = None
    log_precision: Float[Array, "*b cells 4"] | None = None

    @property
    def scores(self) -> Float[Array, "*b cells classes"]:
        """In 0..1."""
        return nn.sigmoid(self.logits)


def predict_grid(
    x: Float[Array, "b rows columns c"], classes: tuple[str, ...], stride: int
) -> Grid:
    """Adds the last layer to the module that calls it, and decodes its outputs."""
    batch, rows, columns, _ = x.shape
    x = x.reshape(batch, rows * columns, -1)
    small = nn.initializers.normal(0.01)
    rare = nn.initializers.constant(-5.5)  # Nearly every cell is background.
    logits = nn.Dense(len(classes), kernel_init=small, bias_init=rare, name="classes")(x)
    log_reach = nn.Dense(4, kernel_init=nn.initializers.zeros, name="sides")(x)
    reach = 3 * stride * jnp.exp(jnp.minimum(log_reach / 2, 4))
    xy = stride * (np.mgrid[:rows, :columns][::-1].reshape(2, -1).T + 0.5)
    centres = jnp.broadcast_to(jnp.float32(xy), (batch, rows * columns, 2))
    boxes = jnp.concatenate([centres - reach[..., :2], centres + reach[..., 2:]], axis=-1)
    return Grid(boxes, logits, centres)
