"""Saliency from colour alone: the paper's method, and the two that it is compared with.

Each gives one value in 0..1 for each superpixel. The constants are those of Zhu et al.'s (2014)
own release. G is `graph.gaussian`, dc the distance between colours and dp that between places.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from extract import graph
from extract.graph import gaussian
from extract.regions import Regions
from extract.solver import Solved, solve

SAME_COLOUR = 0.05  # Rounding alone parts the means of a flat image by less than this.
MIN_SIGMA = 1.0  # In a drawing most neighbours are of one colour, which would make sigma zero.


class Contrasts(NamedTuple):
    """How different neighbours are in this image, which sets the scale of everything else.

    Attributes:
        dc: Between all pairs.
        one_hop: The mean dc to the most alike neighbour.
        two_hops: The same within two hops.
        top: The mean of the largest 1% of dc over edges.
    """

    dc: Float[Array, "n n"]
    one_hop: Float[Array, ""]
    two_hops: Float[Array, ""]
    top: Float[Array, ""]


def contrasts(regions: Regions) -> Contrasts:
    """Measures the image."""
    dc = graph.distances(regions.colours)
    dc = jnp.where(dc < SAME_COLOUR, 0, dc)

    def nearest(pairs: Array) -> Array:
        least = jnp.where(pairs, dc, jnp.inf).min(1)
        return jnp.where(pairs.any(1), least, 0).sum() / regions.alive.sum()

    edges = jnp.triu(regions.adjacent * dc).ravel()
    top = _mean_of_largest(edges, jnp.round(0.01 * regions.adjacent.sum() / 2))
    return Contrasts(dc, nearest(regions.adjacent), nearest(graph.two_hops(regions.adjacent)), top)


def boundary_connectivity(
    belongs: Float[Array, "n n"], on_border: Bool[Array, " n"]
) -> Float[Array, " n"]:
    """How much of each superpixel's region lies on the border: length / sqrt(area).

    `belongs` is G of the geodesic distances. The paper's (4) to (6).
    """
    return (belongs * on_border).sum(1) / jnp.sqrt(belongs.sum(1))


def robust_background(regions: Regions, shadow: Float[Array, " n"] | float = 0.0) -> Solved:
    """What is much connected to the border is background, and what contrasts with that is not.

    `shadow`, which the paper does not have, is added to the background weights.
    """
    (dc, one_hop, two_hops, top), alive = contrasts(regions), regions.alive
    along_border = regions.on_border[:, None] & regions.on_border
    geodesic = graph.geodesics(jnp.maximum(dc - two_hops, 0), regions.adjacent | along_border)
    belongs = gaussian(geodesic, jnp.minimum(3 * one_hop, top / 10).clip(5, 10))
    connectivity = boundary_connectivity(belongs, regions.on_border)
    p_background = 1 - jnp.exp(-(connectivity**2) / 2)

    near = gaussian(graph.distances(regions.places), 0.4)
    contrast = _rescaled((dc * near * p_background).sum(1), alive)
    foreground = jnp.where(contrast >= otsu_threshold(contrast, alive), contrast, 0)
    background = jnp.where((connectivity > 3) | ~alive, 1000, p_background) + shadow
    sigma = jnp.minimum(3 * one_hop, 0.2 * top).clip(MIN_SIGMA, 20)
    smoothness = graph.smoothness(gaussian(dc, sigma), regions.adjacent, mu=0.1, also=along_border)
    solution = solve(foreground, 5 * background, smoothness)
    return Solved(regions.labels, background, foreground, _rescaled(solution, alive))


def saliency_filters(regions: Regions) -> Float[Array, " n"]:
    """A colour that is unique nearby, and not spread over the image. Perazzi et al. (2012)."""
    dc, alive, places = contrasts(regions).dc, regions.alive, regions.places
    uniqueness = (dc * gaussian(graph.distances(places), 0.25) * alive).sum(1)
    alike = gaussian(dc, 20) * alive
    middle = (alike[..., None] * places).sum(1) / jnp.maximum(alike.sum(1, keepdims=True), 1)
    spread = (alike * jnp.square(places - middle[:, None]).sum(-1)).sum(1)
    return _rescaled(_rescaled(uniqueness, alive) * jnp.exp(-6 * _rescaled(spread, alive)), alive)


def geodesic_saliency(regions: Regions) -> Float[Array, " n"]:
    """The geodesic distance to the part of the border that is background. Wei et al. (2012)."""
    (dc, _, two_hops, _), alive, border = contrasts(regions), regions.alive, regions.on_border
    others = border & ~jnp.eye(len(dc), dtype=bool)
    likeness = jnp.where(others, -dc / (1 + 3 * graph.distances(regions.places)), -jnp.inf)
    count = jnp.minimum(jnp.round(alive.sum() / 40), border.sum() - 1)
    oddness = -jax.vmap(_mean_of_largest, (0, None))(likeness, count)
    seeds = border & (_rescaled(oddness, border, min_range=1) <= 0.5)

    geodesic = graph.geodesics(jnp.maximum(dc - two_hops, 0), regions.adjacent)
    distance = jnp.where(alive, jnp.where(seeds, geodesic, jnp.inf).min(1), 0)
    far = jnp.sort(distance)[-jnp.round(0.02 * alive.sum()).clip(1).astype(int)]
    return jnp.minimum(distance / jnp.maximum(far, SAME_COLOUR), 1)


SALIENCY: dict[str, Callable[[Regions], Array]] = {
    "rbd": lambda regions: robust_background(regions).solution,
    "sf": saliency_filters,
    "gs": geodesic_saliency,
}


def otsu_threshold(values: Float[Array, " n"], counted: Bool[Array, " n"]) -> Float[Array, ""]:
    """The lowest value of the upper class, in the split with the most variance between classes."""
    upper = (values >= values[:, None]) & counted
    above, total = upper.sum(1), counted.sum()
    excess = (upper * (values - values.mean(where=counted))).sum(1)
    return values[(counted * excess**2 / jnp.maximum(above * (total - above), 1)).argmax()]


def _rescaled(values: Array, counted: Array, min_range: float = 1e-6) -> Array:
    """The counted values stretched over 0..1. The rest are zero, as are all if they are equal."""
    low = values.min(where=counted, initial=jnp.inf)
    span = values.max(where=counted, initial=-jnp.inf) - low
    return jnp.where(counted & (span > min_range), (values - low) / span, 0).clip(0, 1)


def _mean_of_largest(values: Array, count: Array) -> Array:
    """For a few of many values, where a sort would take far longer."""

    def take(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        total, rest = state
        return total + rest.max(), rest.at[rest.argmax()].set(-jnp.inf)

    count = count.clip(1).astype(int)
    return jax.lax.fori_loop(0, count, take, (jnp.float32(0), values))[0] / count
