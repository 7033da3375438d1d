"""SLIC superpixels (Achanta et al., 2012) as dense arithmetic on square tiles.

Each tile seeds one centre, and a pixel chooses among the nine centres seeded around its tile. That
stands in for SLIC's search window and gives every array a static shape.
"""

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
        choice: For each pixel of each tile, which of the nine centres `AROUND` it belongs to.
    """

    centres: Float[Array, "5 rows columns"]
    choice: Int[Array, "rows columns pixels"]

    @property
    def colours(self) -> Float[Array, "n 3"]:
        """Each superpixel's mean colour."""
        return self.centres[:3].reshape(3, -1).T

    def labels(self) -> Int[Array, "h w"]:
        """Each pixel's superpixel."""
        rows, columns, _ = self.choice.shape
        own = jnp.arange(rows * columns).reshape(rows, columns, 1)
        return _from_tiles(own + (self.choice // 3 - 1) * columns + self.choice % 3 - 1)

    def means(self, image: Float[Array, "h w"]) -> Float[Array, " n"]:
        """An image's mean over each superpixel; over its tile for one that has no pixels."""
        tiles = _to_tiles(image[None], len(image) // len(self.choice))
        return _means(tiles, self.choice, tiles.mean(-1)).ravel()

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
        weights = [(softness**2 + d) ** -3 for d in _distances(pixels, self.centres, compactness)]
        nearby = _around(values.reshape(1, *self.centres.shape[1:]), 0)
        votes = [
            weight * value[0, ..., None] for weight, value in zip(weights, nearby, strict=True)
        ]
        return _from_tiles(reduce(jnp.add, votes) / reduce(jnp.add, weights))


def slic(
    lab: Float[Array, "3 h w"], *, tile: int, compactness: float, rounds: int = 4
) -> Superpixels:
    """Local k-means under d² = colour distance² + (compactness * distance in tiles)²."""
    pixels = _features(lab, tile)

    def improve(_: Array, now: Superpixels) -> Superpixels:
        distances = _distances(pixels, now.centres, compactness)
        best, choice = distances[0], jnp.zeros_like(now.choice)
        for index, distance in enumerate(distances[1:], 1):  # Fuses into one pass; argmin doesn't.
            best, choice = jnp.minimum(best, distance), jnp.where(distance < best, index, choice)
        return Superpixels(_means(pixels, choice, now.centres), choice)

    seeds = Superpixels(pixels.mean(-1), jnp.zeros(pixels.shape[1:], jnp.int32))
    return jax.lax.fori_loop(0, rounds, improve, seeds)


def _to_tiles(image: Float[Array, "c h w"], tile: int) -> Float[Array, "c rows columns pixels"]:
    """Gathers each square tile's pixels on the last axis."""
    channels, height, width = image.shape
    if height % tile or width % tile:
        raise ValueError(f"A {width}x{height} image is no whole number of {tile}-pixel tiles.")
    blocks = image.reshape(channels, height // tile, tile, width // tile, tile)
    return blocks.swapaxes(2, 3).reshape(channels, height // tile, width // tile, -1)


def _from_tiles(tiles: Array) -> Array:
    """Undoes `_to_tiles` for one channel."""
    rows, columns, pixels = tiles.shape
    tile = round(pixels**0.5)
    return tiles.reshape(rows, columns, tile, tile).swapaxes(1, 2).reshape(rows * tile, -1)


def _features(lab: Array, tile: int) -> Array:
    """Each pixel's colour and its position in tiles, as (5, rows, columns, pixels)."""
    colours = _to_tiles(lab, tile)
    row, column, pixel = jnp.indices(colours.shape[1:])
    y, x = row + (pixel // tile + 0.5) / tile, column + (pixel % tile + 0.5) / tile
    return jnp.concatenate([colours, y[None], x[None]])


def _around(grid: Array, beyond: float) -> list[Array]:
    """A (c, rows, columns) grid as seen at each of the nine offsets."""
    _, rows, columns = grid.shape
    padded = jnp.pad(grid, [(0, 0), (1, 1), (1, 1)], constant_values=beyond)
    padded = jax.lax.optimization_barrier(padded)
    return [padded[:, 1 + dy : 1 + dy + rows, 1 + dx : 1 + dx + columns] for dy, dx in AROUND]


def _distances(pixels: Array, centres: Array, compactness: float) -> list[Array]:
    """Each pixel's squared distance to each of its nine centres."""

    def to(centre: Array) -> Array:
        light, a, b, y, x = (
            jnp.square(p - c[..., None]) for p, c in zip(pixels, centre, strict=True)
        )
        return light + a + b + compactness**2 * (y + x)

    return [to(centre) for centre in _around(centres, FAR)]


def _means(pixels: Array, choice: Array, otherwise: Array) -> Array:
    """The (c, rows, columns) means of tiled pixels over each superpixel that has any."""
    members = (choice[:, :, None] == np.arange(9)[:, None]).astype(pixels.dtype)
    counted = jnp.concatenate([pixels, jnp.ones_like(pixels[:1])])
    given = jnp.einsum("cyxp,yxkp->kcyx", counted, members, precision="highest")
    # What a tile gives to the centre on its right, that centre takes from its left.
    sums = reduce(jnp.add, [_around(part, 0)[8 - k] for k, part in enumerate(given)])
    return jnp.where(sums[-1] > 0, sums[:-1] / jnp.maximum(sums[-1], 1), otherwise)
