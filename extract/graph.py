"""The superpixel graph, as dense matrices."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int


def adjacency(labels: Int[Array, "h w"], count: int) -> Bool[Array, "n n"]:
    """Which superpixels share a side of a pixel."""
    touches = jnp.zeros((count, count), bool)
    for a, b in ((labels[:, :-1], labels[:, 1:]), (labels[:-1], labels[1:])):
        for pair in ((a, b), (b, a)):  # Transposing booleans would take XLA seconds to compile.
            touches = touches.at[pair].set(True, mode="promise_in_bounds")
    return touches & ~jnp.eye(count, dtype=bool)


def smoothness(
    colours: Float[Array, "n 3"], adjacent: Bool[Array, "n n"], *, sigma: float, mu: float
) -> Float[Array, "n n"]:
    """w_ij = exp(-d² / 2σ²) within two hops, plus μ between neighbours. Zhu et al. (2014).

    d is the distance between the superpixels' colours.
    """
    hop = adjacent.astype(colours.dtype)
    near = (hop + hop @ hop > 0) & ~jnp.eye(len(hop), dtype=bool)
    squared = sum(jnp.square(channel[:, None] - channel) for channel in colours.T)
    return near * jnp.exp(-squared / (2 * sigma**2)) + mu * hop
