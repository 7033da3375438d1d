"""Carves a validation part from the training photos, keeping shots of one scene together."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from vision_jax.errors import each
from vision_jax.images import read_image

SAME_SCENE = 0.85
MAX_HELD_OUT = 500


def held_out(paths: Sequence[Path], share: float) -> set[Path]:
    """At most `share` of the photos, in whole scenes, and the same ones on every call.

    Photos whose colour histograms nearly agree count as one scene, and so do chains of them. It
    decodes every photo, so that all broken ones are reported before training starts.
    """
    paths = sorted(set(paths))
    table = np.stack(each(_palette, paths))
    room = min(int(share * len(paths)), MAX_HELD_OUT)
    chosen: list[int] = []
    unvisited = np.ones(len(paths), bool)
    for first in np.random.default_rng(0).permutation(len(paths))[: 4 * room].tolist():
        if unvisited[first] and len(chosen) < room:
            scene = _scene(table, first, limit=room - len(chosen))
            unvisited[scene] = False
            chosen += scene if len(chosen) + len(scene) <= room else []
    return {paths[index] for index in chosen}


def _scene(palettes: NDArray[np.float32], first: int, limit: int) -> list[int]:
    """The photos that a chain of likeness joins to the first. It gives up past `limit`."""
    scene = [first]
    for member in scene:
        if len(scene) > limit:
            break
        alike = np.flatnonzero(palettes @ palettes[member] > SAME_SCENE)
        scene += np.setdiff1d(alike, scene).tolist()
    return scene


def _palette(path: Path) -> NDArray[np.float32]:
    """Root colour frequencies of each half. Dot products are Bhattacharyya coefficients."""
    small = cv2.resize(read_image(path), (64, 64), interpolation=cv2.INTER_NEAREST)
    halves = [cv2.calcHist([h], [0, 1, 2], None, [8] * 3, [0, 256] * 3) for h in np.split(small, 2)]
    return np.sqrt(np.array(halves, np.float32).ravel() / 64**2)
