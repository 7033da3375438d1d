"""SLIC superpixels (Achanta et al., 2012) as dense arithmetic on square tiles.

Each tile seeds one centre, and a pixel chooses among the nine centres seeded around its tile. That
stands in for SLIC's search window and gives every array a static shape. An image is viewed as
(rows, tile, width), over which centres broadcast as (rows, 1, width): XLA vectorises whole lines.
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
    choice: Int[Array, "rows tile w"]

    @property
    def colours(self) -> Float[Array, "n 3"]:
        """Each superpixel's mean colour."""
        return self.centres[:3].reshape(3, -1).T

    def labels(self) -> Int[Array, "h w"]:
        """Each pixel's superpixel."""
        rows, tile, width = self.choice.shape
        y = jnp.arange(rows)[:, None, None] + self.choice // 3 - 1
        x = np.arange(width) // tile + self.choice % 3 - 1
        return (y * (width // tile) + x).reshape(-1, width)

    def means(self, image: Float[Array, "h w"]) -> Float[Array, " n"]:
        """An image's mean over each superpixel; over its tile for one that has no pixels."""
        lines = image.reshape(1, *self.choice.shape)
        return _means(lines, self.choice, _tile_means(lines)).ravel()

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
        tile = lab.shape[1] // len(self.choice)
        pixels = _features(lab, tile)
        grids = jnp.concatenate([self.centres, values.reshape(1, *self.centres.shape[1:])])
        votes, weights = jnp.zeros(()), jnp.zeros(())
        for *centre, value in _nearby(grids, tile):
            weight = (softness**2 + _distance(pixels, centre, compactness)) ** -3
            votes, weights = votes + weight * value, weights + weight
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
    stacked = jnp.stack(jnp.broadcast_arrays(*pixels))

    def improve(_: Array, now: Superpixels) -> Superpixels:
        best, choice = jnp.full_like(pixels[0], jnp.inf), now.choice
        for index, centre in enumerate(_nearby(now.centres, tile)):  # One pass, unlike argmin.
            distance = _distance(pixels, centre, compactness)
            best, choice = jnp.minimum(best, distance), jnp.where(distance < best, index, choice)
        return Superpixels(_means(stacked, choice, now.centres), choice)

    centres = _tile_means(stacked) if seeds is None else seeds
    start = Superpixels(centres, jnp.zeros(pixels[0].shape, jnp.int32))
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
    return [*lab.reshape(3, -1, tile, width), y.reshape(-1, tile, 1), x]


def _nearby(grids: Float[Array, "c rows columns"], tile: int) -> list[list[Array]]:
    """For each of the nine offsets, the c values of the centre there, as pixels broadcast them."""
    _, rows, columns = grids.shape
    padded = jnp.pad(grids, [(0, 0), (1, 1), (1, 1)], constant_values=FAR)
    # XLA would fuse `repeat` into the pixels' loop, and then not vectorise that.
    wide = jnp.matmul(padded, _columns(columns + 2, tile), precision="highest")[:, :, None]
    return [
        [*wide[:, 1 + dy : 1 + dy + rows, :, (1 + dx) * tile : (1 + dx + columns) * tile]]
        for dy, dx in AROUND
    ]


def _columns(count: int, tile: int) -> Float[np.ndarray, "count count*tile"]:
    """Which column of tiles each column of pixels is in."""
    return np.eye(count, dtype=np.float32).repeat(tile, axis=1)


def _distance(pixels: Sequence[Array], centre: Sequence[Array], compactness: float) -> Array:
    light, a, b, y, x = map(jnp.square, map(jnp.subtract, pixels, centre))
    return light + a + b + compactness**2 * (y + x)


def _tile_sums(lines: Sequence[Float[Array, "*c rows w"]]) -> Float[Array, "*c rows columns"]:
    """From each of a tile's lines. As plain additions they fuse, which `sum` does not."""
    tile, width = len(lines), lines[0].shape[-1]
    return jnp.matmul(reduce(jnp.add, lines), _columns(width // tile, tile).T, precision="highest")


def _tile_means(features: Float[Array, "c rows tile w"]) -> Float[Array, "c rows columns"]:
    return _tile_sums(jnp.unstack(features, axis=2)) / features.shape[2] ** 2


def _means(features: Float[Array, "c rows tile w"], choice: Array, otherwise: Array) -> Array:
    """The (c, rows, columns) means over each superpixel that has any pixels."""
    counted = jnp.concatenate([features, jnp.ones_like(features[:1])])
    offsets = jnp.arange(9).reshape(9, 1, 1, 1)
    lines = zip(jnp.unstack(counted, axis=2), jnp.unstack(choice, axis=1), strict=True)
    given = _tile_sums([jnp.where(chosen == offsets, line, 0) for line, chosen in lines])
    # What a tile gives to the centre on its right, that centre takes from its left.
    moves = ([(0, 0, 0), (dy, -dy, 0), (dx, -dx, 0)] for dy, dx in AROUND)
    sums = reduce(jnp.add, map(lambda part, move: jax.lax.pad(part, 0.0, move), given, moves))
    return jnp.where(sums[-1] > 0, sums[:-1] / jnp.maximum(sums[-1], 1), otherwise)
