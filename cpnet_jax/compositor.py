"""Synthetic shadows, and dark objects that are not shadows, laid over any photo. Host code."""

import cv2
import numpy as np
from numpy.typing import NDArray

from vision_jax.augment import from_linear, to_linear
from vision_jax.images import Rgb

Plane = NDArray[np.float32]

OBJECT_SHARE = 0.6
SKY = np.array([-0.6, -0.1, 0.7], np.float32)  # Shade is lit by the sky, which is bluer than sun.


def composite(
    rng: np.random.Generator, photo: Rgb, mask: NDArray[np.bool_]
) -> tuple[Rgb, NDArray[np.bool_]]:
    """The photo with more shadows and, often, a dark object; and its mask with those changes.

    A shadow takes away the direct light and leaves the ambient light, so the surface shows through
    it. An object has outlines of the same kinds, but hides the surface, and is not in the mask.
    """
    light = to_linear(photo)
    cover = np.maximum.reduce([_outline(rng, mask.shape) for _ in range(rng.integers(1, 3))])
    body = np.zeros_like(cover)
    if rng.random() < OBJECT_SHARE:
        body = _outline(rng, mask.shape, solid=True)
        cover = np.maximum(cover, _cast(rng, body)) if rng.random() < 0.5 else cover
    cover = _penumbra(rng, cover) * ~mask  # What is in shadow has no direct light left to lose.
    light *= 1 - cover[..., None] * (1 - _ambient(rng, mask.shape))
    light += cv2.GaussianBlur(body, (0, 0), 0.5)[..., None] * (_dark_surface(rng, light) - light)
    return from_linear(light), (mask | (cover > 0.5)) & (body < 0.5)


def with_cast_shadow(rng: np.random.Generator, photo: Rgb, body: NDArray[np.bool_]) -> Rgb:
    """The photo with a shadow that the object in this mask throws on what lies behind it."""
    cover = _penumbra(rng, _cast(rng, body.astype(np.float32))) * ~body
    return from_linear(to_linear(photo) * (1 - cover[..., None] * (1 - _ambient(rng, body.shape))))


def _noise(rng: np.random.Generator, shape: tuple[int, ...], cells: int) -> Plane:
    """Smooth noise of about unit spread, with this many bumps across."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC))


def _outline(rng: np.random.Generator, shape: tuple[int, ...], *, solid: bool = False) -> Plane:
    """1 inside the shape of a body, a wall, some poles or, unless `solid`, leaves."""
    sides = np.array(shape[::-1])
    centre, plane = rng.uniform(0.1, 0.9, 2) * sides, np.zeros(shape, np.float32)
    reach = sides.min() * rng.uniform(0.1, 0.25 if solid else 0.45)
    y, x = np.ogrid[: shape[0], : shape[1]]
    inside = 1 - np.hypot(x - centre[0], y - centre[1]) / reach
    match rng.choice(["body", "wall", "poles", "leaves"][: 4 - solid]):
        case "body":
            plane[inside + 0.35 * _noise(rng, shape, 7) + 0.1 * _noise(rng, shape, 20) > 0] = 1
        case "leaves":
            plane[
                inside.clip(max=0.3) + 0.3 * _noise(rng, shape, int(rng.integers(12, 32))) > 0
            ] = 1
        case "wall":
            corners = centre + 1.3 * reach * rng.uniform(-1, 1, (rng.integers(4, 8), 2))
            cv2.fillConvexPoly(plane, cv2.convexHull(corners.astype(np.int32)), 1)
        case "poles":
            along = 2 * reach * rng.normal(size=2)
            for middle in centre + reach * rng.uniform(-1, 1, (rng.integers(1, 4), 2)):
                ends = np.array([middle - along, middle + along], int).tolist()
                cv2.line(plane, ends[0], ends[1], 1, 1 + int(reach * rng.uniform(0.05, 0.3)))
    return plane


def _cast(rng: np.random.Generator, body: Plane) -> Plane:
    """The shadow that a body throws on the ground: itself, leaning over from its foot."""
    foot = np.flatnonzero(body.any(1)).max(initial=0)
    lean, length = rng.uniform(-1.5, 1.5), rng.choice([-1, 1]) * rng.uniform(0.3, 1)
    view = np.array([[1, -lean, lean * foot], [0, length, (1 - length) * foot]])
    return np.asarray(cv2.warpAffine(body, view, body.shape[::-1]))


def _penumbra(rng: np.random.Generator, cover: Plane) -> Plane:
    """Softens the edges, in places more than in others, as distance from the caster does."""
    near = 0.4 + min(cover.shape) * rng.uniform(0, 0.005)
    sharp, soft = (cv2.GaussianBlur(cover, (0, 0), s) for s in (near, near * rng.uniform(1, 4)))
    return np.asarray(sharp + (soft - sharp) * (0.5 + _noise(rng, cover.shape, 2)).clip(0, 1))


def _ambient(rng: np.random.Generator, shape: tuple[int, ...]) -> Plane:
    """The share of each colour's light that is left in full shadow."""
    tint = np.exp(rng.uniform(-0.15, 0.5) * SKY + rng.normal(0, 0.03, 3))
    level = np.exp(rng.uniform(np.log(0.06), np.log(0.45)) + 0.12 * _noise(rng, shape, 3))
    return (level[..., None] * tint).clip(max=0.7).astype(np.float32)


def _dark_surface(rng: np.random.Generator, light: Plane) -> Plane:
    """A dark colour, with shading, grain and a sheen of its own."""
    colour = light.mean() * rng.uniform(0.03, 0.3) * np.exp(rng.normal(0, rng.uniform(0, 0.6), 3))
    shading = 0.35 * _noise(rng, light.shape, 6) + rng.uniform(0, 0.25) * _noise(
        rng, light.shape, 48
    )
    sheen = rng.uniform(0, 0.15) * (_noise(rng, light.shape, 10) - 1).clip(0) ** 2
    return (np.exp(shading)[..., None] * colour + sheen[..., None]).astype(np.float32)
