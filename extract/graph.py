"""The superpixel graph, as dense matrices."""

from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

WORD = 24  # The bits that a float32 holds exactly.


def adjacency(labels: Int[Array, "h w"], count: int) -> Bool[Array, "n n"]:
    """Which superpixels share a side of a pixel."""
    touches = jnp.zeros((count, count), bool)
    for a, b in ((labels[:, :-1], labels[:, 1:]), (labels[:-1], labels[1:])):
        for pair in ((a, b), (b, a)):  # Transposing booleans would take XLA seconds to compile.
            touches = touches.at[pair].set(True, mode="promise_in_bounds")
    return touches & ~jnp.eye(count, dtype=bool)


def two_hops(adjacent: Bool[Array, "n n"]) -> Bool[Array, "n n"]:
    """Which superpixels are neighbours, or share one."""
    # Rows as bit sets, which meet in a few words where a matrix product takes n steps.
    index = np.arange(count := len(adjacent))
    places = np.eye(-(-count // WORD), dtype=np.float32)[index // WORD].T * 2.0 ** (index % WORD)
    words = jnp.matmul(places, adjacent.astype(jnp.float32), precision="highest").astype(jnp.int32)
    shared = reduce(jnp.bitwise_or, [word[:, None] & word for word in words])
    return (adjacent | (shared > 0)) & ~jnp.eye(count, dtype=bool)


def distances(points: Float[Array, "n c"]) -> Float[Array, "n n"]:
    """Euclidean, between all pairs."""
    squared = sum(jnp.square(channel[:, None] - channel) for channel in points.T)
    return jnp.where(squared > 0, jnp.sqrt(jnp.maximum(squared, 1e-12)), 0)  # Has a gradient at 0.


def gaussian(distance: Array, sigma: float | Array, *, reach: float = 3.0) -> Array:
    """exp(-d² / 2σ²), and zero beyond `reach` times σ."""
    return jnp.where(distance > reach * sigma, 0, jnp.exp(-jnp.square(distance / sigma) / 2))


def geodesics(costs: Float[Array, "n n"], linked: Bool[Array, "n n"]) -> Float[Array, "n n"]:
    """The cheapest path between all pairs, or infinity, for symmetric costs. Floyd-Warshall."""
    direct = jnp.where(jnp.eye(len(costs), dtype=bool), 0, jnp.where(linked, costs, jnp.inf))

    # Row k is carried, as XLA does not vectorise a loop that slices it. It is column k as well.
    def through(k: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        paths, row = state
        paths = jnp.minimum(paths, row[:, None] + row)
        return paths, paths[k + 1]

    return jax.lax.fori_loop(0, len(costs), through, (direct, direct[0]))[0]


def smoothness(
    likeness: Float[Array, "n n"],
    adjacent: Bool[Array, "n n"],
    *,
    mu: float,
    also: Bool[Array, "n n"] | bool = False,
) -> Float[Array, "n n"]:
    """w_ij: the likeness within two hops and for `also` pairs, plus μ between neighbours."""
    return (two_hops(adjacent) | also) * likeness + mu * adjacent
