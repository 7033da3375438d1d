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
        centres: Mean L, a and b, then y and x in units of tile / compactness.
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
        return from_tiles(own + (self.choice // 3 - 1) * columns + self.choice % 3 - 1)

    def means(self, image: Float[Array, "h w"]) -> Float[Array, " n"]:
        """An image's mean over each superpixel; over its tile for one that has no pixels."""
        tiles = to_tiles(image[None], len(image) // len(self.choice))
        return _means(tiles, self.choice, tiles.mean(-1)).ravel()


def to_tiles(image: Float[Array, "c h w"], tile: int) -> Float[Array, "c rows columns pixels"]:
    """Gathers each square tile's pixels on the last axis."""
    channels, height, width = image.shape
    if height % tile or width % tile:
        raise ValueError(f"A {width}x{height} image is no whole number of {tile}-pixel tiles.")
    blocks = image.reshape(channels, height // tile, tile, width // tile, tile)
    return blocks.swapaxes(2, 3).reshape(channels, height // tile, width // tile, -1)


def from_tiles(tiles: Array) -> Array:
    """Undoes `to_tiles` for one channel."""
    rows, columns, pixels = tiles.shape
    tile = round(pixels**0.5)
    return tiles.reshape(rows, columns, tile, tile).swapaxes(1, 2).reshape(rows * tile, -1)


def features(
    lab: Float[Array, "3 h w"], *, tile: int, compactness: float
) -> Float[Array, "5 rows columns pixels"]:
    """Colour and position, scaled so that SLIC's distance is the Euclidean one."""
    position = (jnp.indices(lab.shape[1:], lab.dtype) + 0.5) * (compactness / tile)
    return to_tiles(jnp.concatenate([lab, position]), tile)


def slic(pixels: Float[Array, "5 rows columns pixels"], *, rounds: int = 4) -> Superpixels:
    """Local k-means on `features`, from one centre in each tile."""

    def improve(_: Array, now: Superpixels) -> Superpixels:
        distances = _distances(pixels, now.centres)
        best, choice = distances[0], jnp.zeros_like(now.choice)
        for index, distance in enumerate(distances[1:], 1):  # Fuses into one pass; argmin doesn't.
            best, choice = jnp.minimum(best, distance), jnp.where(distance < best, index, choice)
        return Superpixels(_means(pixels, choice, now.centres), choice)

    seeds = Superpixels(pixels.mean(-1), jnp.zeros(pixels.shape[1:], jnp.int32))
    return jax.lax.fori_loop(0, rounds, improve, seeds)


def spread(
    values: Float[Array, " n"],
    centres: Float[Array, "5 rows columns"],
    pixels: Float[Array, "5 rows columns pixels"],
    *,
    softness: float,
) -> Float[Array, "h w"]:
    """Gives each pixel a mean of its nine centres' values, weighted by 1 / (softness² + d²)².

    The pixels may be finer than those that the centres came from. Unlike a lookup by label, this
    puts an edge between pixels, and draws none where the colours show none.
    """
    weights = [jnp.square(1 / (softness**2 + d)) for d in _distances(pixels, centres)]
    nearby = _around(values.reshape(1, *centres.shape[1:]), 0)
    total = reduce(
        jnp.add, [w * value[0, ..., None] for w, value in zip(weights, nearby, strict=True)]
    )
    return from_tiles(total / reduce(jnp.add, weights))


def _around(grid: Array, beyond: float) -> list[Array]:
    """A (c, rows, columns) grid as seen at each of the nine offsets."""
    _, rows, columns = grid.shape
    padded = jnp.pad(grid, [(0, 0), (1, 1), (1, 1)], constant_values=beyond)
    padded = jax.lax.optimization_barrier(padded)
    return [padded[:, 1 + dy : 1 + dy + rows, 1 + dx : 1 + dx + columns] for dy, dx in AROUND]


def _distances(pixels: Array, centres: Array) -> list[Array]:
    """Each pixel's squared distance to each of its nine centres."""
    return [
        reduce(jnp.add, [jnp.square(p - c[..., None]) for p, c in zip(pixels, centre, strict=True)])
        for centre in _around(centres, FAR)
    ]


def _means(pixels: Array, choice: Array, otherwise: Array) -> Array:
    """The (c, rows, columns) means of tiled pixels over each superpixel that has any."""
    members = (choice[:, :, None] == np.arange(9)[:, None]).astype(pixels.dtype)
    counted = jnp.concatenate([pixels, jnp.ones_like(pixels[:1])])
    given = jnp.einsum("cyxp,yxkp->kcyx", counted, members, precision="highest")
    # What a tile gives to the centre on its right, that centre takes from its left.
    sums = reduce(jnp.add, [_around(part, 0)[8 - k] for k, part in enumerate(given)])
    return jnp.where(sums[-1] > 0, sums[:-1] / jnp.maximum(sums[-1], 1), otherwise)
