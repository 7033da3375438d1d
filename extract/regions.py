"""SLIC in full, as the paper runs it: seeds off the edges, and superpixels in one piece each."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from extract import graph, superpixels

COMPACTNESS = 20.0
ROUNDS = 4
SIDES = [(0, -1), (-1, 0), (0, 1), (1, 0)]


class Regions(NamedTuple):
    """Connected superpixels as a graph. One that has no pixels is not `alive`, and has no edges.

    Attributes:
        labels: Each pixel's superpixel.
        colours: Mean L, a and b.
        places: Mean y and x, with the image as a unit square.
        alive: Whether it has pixels.
        on_border: Whether it has pixels within a third of a tile of the image's edge.
        adjacent: Which pairs touch.
    """

    labels: Int[Array, "h w"]
    colours: Float[Array, "n 3"]
    places: Float[Array, "n 2"]
    alive: Bool[Array, " n"]
    on_border: Bool[Array, " n"]
    adjacent: Bool[Array, "n n"]

    def means(self, image: Float[Array, "h w"]) -> Float[Array, " n"]:
        """An image's mean over each superpixel."""
        total, size = (
            _totals(x, self.labels, len(self.alive)) for x in (image, jnp.ones_like(image))
        )
        return total / jnp.maximum(size, 1)


def find_regions(lab: Float[Array, "3 h w"], tile: int) -> Regions:
    """At most one superpixel for each tile."""
    _, height, width = lab.shape
    count = height * width // tile**2
    seeds = superpixels.smooth_seeds(lab, tile)
    found = superpixels.slic(lab, tile=tile, compactness=COMPACTNESS, rounds=ROUNDS, seeds=seeds)
    labels = enforce_connectivity(found.labels(), count, min_size=tile**2 // 4)

    y, x = jnp.mgrid[:height, :width]
    margin = jnp.minimum(jnp.minimum(y, height - 1 - y), jnp.minimum(x, width - 1 - x))
    features = [*lab, (y + 0.5) / height, (x + 0.5) / width, margin < round(tile / 3), y >= 0]
    *sums, size = (_totals(jnp.float32(one), labels, count) for one in features)
    means = jnp.stack(sums, axis=1) / jnp.maximum(size, 1)[:, None]
    adjacent = graph.adjacency(labels, count)
    return Regions(labels, means[:, :3], means[:, 3:5], size > 0, means[:, 5] > 0, adjacent)


def enforce_connectivity(labels: Int[Array, "h w"], count: int, min_size: int) -> Int[Array, "h w"]:
    """Keeps each superpixel's largest piece, if of `min_size` or more. Neighbours get the rest."""

    def grow(kept: Array) -> Array:
        for side in _beside(kept, -1):
            kept = jnp.where(kept < 0, side, kept)
        return kept

    piece = _pieces(labels)
    size = _totals(jnp.ones_like(piece), piece, labels.size)
    largest = jax.ops.segment_max(size, labels.ravel(), count)
    candidate = (size == largest[labels.ravel()]) & (size >= jnp.minimum(min_size, size.max()))
    first = jnp.where(candidate, jnp.arange(labels.size), labels.size)
    chosen = jax.ops.segment_min(first, labels.ravel(), count)
    return _until_still(grow, jnp.where(piece == chosen[labels], labels, -1))


def _pieces(labels: Int[Array, "h w"]) -> Int[Array, "h w"]:
    """Names each connected piece for its first pixel: union-find over the runs in each row."""
    as_left, as_above = (side == labels for side in _beside(labels, -1)[:2])

    def roots(parent: Array) -> Array:
        return parent.at[parent].get(mode="promise_in_bounds", wrap_negative_indices=False)

    def join(piece: Array) -> Array:
        own, above = piece[1:], jnp.where(as_above[1:], piece[:-1], piece[1:])
        later, earlier = jnp.maximum(own, above), jnp.minimum(own, above)
        parent = piece.ravel().at[later].min(earlier, mode="promise_in_bounds")
        return _until_still(roots, parent).reshape(piece.shape)

    starts = jnp.where(as_left, 0, jnp.arange(labels.size).reshape(labels.shape))
    return _until_still(join, jax.lax.cummax(starts, axis=1))


def _beside(image: Array, beyond: int) -> list[Array]:
    """Each pixel's neighbours: left, above, right and below."""
    (height, width), padded = image.shape, jnp.pad(image, 1, constant_values=beyond)
    return [padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width] for dy, dx in SIDES]


def _until_still(step: Callable[[Array], Array], image: Array) -> Array:
    def advance(state: tuple[Array, Array]) -> tuple[Array, Array]:
        new = step(state[0])
        return new, (new != state[0]).any()

    return jax.lax.while_loop(lambda state: state[1], advance, (image, jnp.array(True)))[0]


def _totals(values: Array, labels: Array, count: int) -> Array:
    return jax.ops.segment_sum(values.ravel(), labels.ravel(), count, mode="promise_in_bounds")
