"""SLIC superpixels (Achanta et al., 2012) as dense arithmetic on square tiles.

Each tile seeds one centre, and a pixel chooses among the nine centres seeded around its tile. That
stands in for SLIC's search window and gives every array a static shape. An image is viewed as
(rows, tile, columns, tile), over which a (rows, 1, columns, 1) grid of centres broadcasts.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

AROUND = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
FAR = 1e4  # Where the centres beyond the image are, in every feature.


class Superpixels(NamedTuple):
    """Superpixel i * columns + j is the one seeded in tile (i, j).

    Attributes:
        centres: Mean L, a and b, then y and x in tiles.
        choice: Which of the nine centres `AROUND` its tile each pixel belongs to.
    """

    centres: Float[Array, "5 rows columns"]
    choice: Int[Array, "rows tile columns tile"]

    @property
    def colours(self) -> Float[Array, "n 3"]:
        """Each superpixel's mean colour."""
        return self.centres[:3].reshape(3, -1).T

    def labels(self) -> Int[Array, "h w"]:
        """Each pixel's superpixel."""
        rows, tile, columns, _ = self.choice.shape
        own = jnp.arange(rows * columns).reshape(rows, 1, columns, 1)
        offsets = jnp.array([dy * columns + dx for dy, dx in AROUND])
        return (own + offsets.at[self.choice].get(mode="promise_in_bounds")).reshape(
            rows * tile, -1
        )

    def means(self, image: Float[Array, "h w"]) -> Float[Array, " n"]:
        """An image's mean over each superpixel; over its tile for one that has no pixels."""
        tiles = image.reshape(self.choice.shape)
        return _means([tiles], self.choice, tiles.mean((1, 3))).ravel()

    def spread(
        self,
        values: Float[Array, " n"],
        lab: Float[Array, "3 h w"],
        *,
        compactness: float,
        softness: float,
    ) -> Float[Array, "h w"]:
        """Gives each pixel a mean of its nine centres' values, weighted by (softness² + d²)⁻³.

        `lab` may be a larger copy of the image. Unlike a lookup by label, this follows edges at
        that finer scale, and draws none where the colours show none.
        """
        pixels = _features(lab, lab.shape[1] // len(self.choice))
        nearby = _around(self.centres, FAR), _around(values.reshape(self.centres.shape[1:]), 0)

        def vote(
            sums: tuple[Array, Array], one: tuple[Array, ...]
        ) -> tuple[tuple[Array, Array], None]:
            centre, value = one
            weight = (softness**2 + _distance(pixels, centre, compactness)) ** -3
            return (sums[0] + weight * value[:, None, :, None], sums[1] + weight), None

        # Unrolled, this fuses with the reshape into a scalar loop that takes eight times as long.
        zero = jnp.zeros_like(pixels[0])
        (votes, weights), _ = jax.lax.scan(vote, (zero, zero), tuple(map(jnp.stack, nearby)))
        return (votes / weights).reshape(lab.shape[1:])


def slic(
    lab: Float[Array, "3 h w"],
    *,
    tile: int,
    compactness: float,
    rounds: int = 4,
    seeds: Float[Array, "5 rows columns"] | None = None,
) -> Superpixels:
    """Local k-means under d² = colour distance² + (compactness * distance in tiles)².

    It starts from `seeds`, or else from the tiles' means.
    """
    pixels = _features(lab, tile)

    def improve(_: Array, now: Superpixels) -> Superpixels:
        best, choice = jnp.full_like(pixels[0], jnp.inf), now.choice
        for index, grid in enumerate(_around(now.centres, FAR)):  # One fused pass, unlike argmin.
            distance = _distance(pixels, grid, compactness)
            best, choice = jnp.minimum(best, distance), jnp.where(distance < best, index, choice)
        return Superpixels(_means(pixels, choice, now.centres), choice)

    if seeds is None:
        seeds = jnp.stack(jnp.broadcast_arrays(*(feature.mean((1, 3)) for feature in pixels)))
    start = Superpixels(seeds, jnp.zeros(pixels[0].shape, jnp.int32))
    return jax.lax.fori_loop(0, rounds, improve, start)


def smooth_seeds(lab: Float[Array, "3 h w"], tile: int) -> Float[Array, "5 rows columns"]:
    """The pixel of lowest gradient among the 3x3 in the middle of each tile, of side 5 or more."""
    middles = np.mgrid[tile // 2 : lab.shape[1] : tile, tile // 2 : lab.shape[2] : tile]
    offsets = np.array(sorted(AROUND, key=np.linalg.norm))  # In a tie, the seed stays.
    y, x = middles[:, None] + offsets.T[..., None, None]
    steps = (lab[:, y, x + 1] - lab[:, y, x - 1]) ** 2 + (lab[:, y + 1, x] - lab[:, y - 1, x]) ** 2
    candidates = jnp.stack([*lab[:, y, x], (y + 0.5) / tile, (x + 0.5) / tile])
    return jnp.take_along_axis(candidates, steps.sum(0).argmin(0)[None, None], axis=1)[:, 0]


def _features(lab: Array, tile: int) -> list[Array]:
    """Each pixel's L, a, b, y and x, in tiled views that broadcast together."""
    _, height, width = lab.shape
    if height % tile or width % tile:
        raise ValueError(f"A {width}x{height} image is no whole number of {tile}-pixel tiles.")
    y, x = (jnp.asarray((np.arange(n) + 0.5) / tile, lab.dtype) for n in (height, width))
    colours = lab.reshape(3, height // tile, tile, width // tile, tile)
    return [*colours, y.reshape(-1, tile, 1, 1), x.reshape(1, 1, -1, tile)]


def _around(grid: Array, beyond: float) -> list[Array]:
    """A (..., rows, columns) grid as seen at each of the nine offsets."""
    *leading, rows, columns = grid.shape
    padded = jnp.pad(grid, [(0, 0)] * len(leading) + [(1, 1)] * 2, constant_values=beyond)
    return [padded[..., 1 + dy : 1 + dy + rows, 1 + dx : 1 + dx + columns] for dy, dx in AROUND]


def _distance(pixels: Sequence[Array], centres: Array, compactness: float) -> Array:
    """Each pixel's squared distance to the one centre that a (5, rows, columns) grid gives it."""
    light, a, b, y, x = map(jnp.square, map(jnp.subtract, pixels, centres[..., None, :, None]))
    return light + a + b + compactness**2 * (y + x)


def _means(features: Sequence[Array], choice: Array, otherwise: Array) -> Array:
    """The (c, rows, columns) means of tiled features over each superpixel that has any pixels."""
    members = jax.nn.one_hot(choice.swapaxes(1, 2), 9, axis=2)
    counted = jnp.stack(jnp.broadcast_arrays(*features, 1.0))
    given = jnp.einsum("cyixj,yxkij->kcyx", counted, members, precision="highest")
    # What a tile gives to the centre on its right, that centre takes from its left.
    sums = reduce(jnp.add, [_around(part, 0)[8 - k] for k, part in enumerate(given)])
    return jnp.where(sums[-1] > 0, sums[:-1] / jnp.maximum(sums[-1], 1), otherwise)
