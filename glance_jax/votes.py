"""Learned box voting: the cells of one object pool their boxes, side by side.

A cell knows well only the sides that are near it. So it drafts a box, says how precise each side
is, and takes each side from those of its peers that know it best.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from glance_jax.grid import Grid

CODE, HIDDEN = 16, 64
TOLERANCE = 0.3  # Peers' drafts agree to about this share of their size.


class Votes(nn.Module):
    """Replaces a grid's boxes by pooled ones, and rescores them by how well the votes agree."""

    @nn.compact
    def __call__(self, grid: Grid, x: Float[Array, "b cells c"]) -> Grid:
        small = nn.initializers.normal(0.01)
        codes = nn.Dense(2 * CODE + 4, kernel_init=small, name="codes")(x)
        query, key, log_precision = jnp.split(codes, [CODE, 2 * CODE], axis=-1)
        log_precision = 2 + 3 * jnp.tanh(log_precision / 3)
        boxes, cues = jax.vmap(_pool)(grid.boxes, query, key, log_precision, grid.scores.max(-1))
        hidden = nn.Dense(HIDDEN, name="hidden")(x) + nn.Dense(HIDDEN, name="cues")(cues)
        rescore = nn.Dense(grid.logits.shape[-1], kernel_init=nn.initializers.zeros, name="classes")
        logits = grid.logits + rescore(nn.relu(hidden))
        return Grid(boxes, logits, grid.centres, drafts=grid.boxes, log_precision=log_precision)


def _pool(
    drafts: Float[Array, "cells 4"],
    query: Float[Array, "cells code"],
    key: Float[Array, "cells code"],
    log_precision: Float[Array, "cells 4"],
    score: Float[Array, " cells"],
) -> tuple[Float[Array, "cells 4"], Float[Array, "cells 13"]]:
    """The pooled boxes, and cues to their quality: their shift, precision and spread."""
    fixed = jax.lax.stop_gradient(drafts - drafts.mean())
    sides = jnp.tile(fixed[:, 2:] - fixed[:, :2], 2) + 8
    strict = 0.5 / (TOLERANCE * sides) ** 2
    prior = 0.5 * jnp.log(jax.lax.stop_gradient(score)[:, None] + 1e-3)
    # The squared distance between two drafts, multiplied out, is part of the same dot product.
    query = jnp.hstack([query / np.sqrt(CODE), 2 * strict * fixed, -strict, jnp.ones_like(prior)])
    logits = query @ jnp.hstack([key, fixed, fixed**2, prior]).T
    # The floor keeps the weights clear of denormal numbers, which are slow.
    peers = jnp.exp(jnp.maximum(logits - jax.lax.stop_gradient(logits.max(1, keepdims=True)), -30))
    weight = jnp.exp(2 * (log_precision - 2))
    values = [weight * drafts, weight, weight * fixed**2, jnp.ones_like(prior)]
    total, mass, square, count = jnp.split(peers @ jnp.hstack(values), [4, 8, 12], axis=1)
    boxes = total / mass
    boxes = jnp.hstack([boxes[:, :2], jnp.maximum(boxes[:, 2:], boxes[:, :2] + 1)])
    spread = jnp.sqrt(jnp.maximum(square / mass - (boxes - drafts.mean()) ** 2, 1))
    cues = [5 * abs(boxes - drafts) / sides, jnp.log(mass / count), 10 * spread / sides]
    return boxes, jax.lax.stop_gradient(jnp.arcsinh(jnp.hstack([*cues, jnp.log(count) - 2])))
