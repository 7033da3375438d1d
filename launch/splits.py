"""Carves a validation part from the training photos, keeping shots of one scene together."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from vision_jax import affine
from vision_jax.errors import each
from vision_jax.images import Rgb, read_image

SAME_SCENE = 0.85
MAX_HELD_OUT = 500


def held_out(paths: Sequence[Path], share: float) -> set[Path]:
    """At most `share` of the photos, in whole scenes, and the same ones on every call.

    Photos whose colour histograms nearly agree count as one scene, and so do chains of them. It
    decodes every photo, so that all broken ones are reported before training starts.
    """
    paths = sorted(set(paths))
    table = np.stack(each(lambda path: _palette(read_image(path)), paths))
    return {paths[row] for row in _whole_scenes(table, min(int(share * len(paths)), MAX_HELD_OUT))}


def held_out_shots(paths: Sequence[Path], share: float, read: Callable[[Path], Rgb]) -> set[Path]:
    """As `held_out`, but also for photos of one bin, whose colours all agree.

    There, a scene is one arrangement of the objects. If those too form a single chain, as a
    video's frames do, the last photos by name are held out.
    """
    paths = sorted(set(paths))
    room = min(math.ceil(share * len(paths)), len(paths) // 2, MAX_HELD_OUT)
    small = np.array([affine.resize(read(path), 64, 64) for path in paths])
    layouts = np.array([affine.resize(one, 16, 16) for one in small], np.float32)
    layouts = (layouts - layouts.mean(0)).reshape(len(paths), -1)
    layouts /= np.linalg.norm(layouts, axis=1, keepdims=True) + 1e-6
    for table in (np.stack([*map(_palette, small)]), layouts):
        if 2 * len(rows := _whole_scenes(table, room)) > room:
            return {paths[row] for row in rows}
    return {*paths[len(paths) - room :]}


def _whole_scenes(table: NDArray[np.float32], room: int) -> list[int]:
    """At most so many rows. Those whose dot product is high are of one scene."""
    chosen: list[int] = []
    unvisited = np.ones(len(table), bool)
    for first in np.random.default_rng(0).permutation(len(table))[: 4 * room].tolist():
        if unvisited[first] and len(chosen) < room:
            scene = _scene(table, first, limit=room - len(chosen))
            unvisited[scene] = False
            chosen += scene if len(chosen) + len(scene) <= room else []
    return chosen


def _scene(palettes: NDArray[np.float32], first: int, limit: int) -> list[int]:
    """The photos that a chain of likeness joins to the first. It gives up past `limit`."""
    scene = [first]
    for member in scene:
        if len(scene) > limit:
            break
        alike = np.flatnonzero(palettes @ palettes[member] > SAME_SCENE)
        scene += np.setdiff1d(alike, scene).tolist()
    return scene


def _palette(photo: Rgb) -> NDArray[np.float32]:
    """Root colour frequencies of each half. Dot products are Bhattacharyya coefficients."""
    small = cv2.resize(photo, (64, 64), interpolation=cv2.INTER_NEAREST)
    halves = [cv2.calcHist([h], [0, 1, 2], None, [8] * 3, [0, 256] * 3) for h in np.split(small, 2)]
    return np.sqrt(np.array(halves, np.float32).ravel() / 64**2)
