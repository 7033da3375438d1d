"""Keeps the frozen trunk's features on disk, so that training runs it once for each example."""

import dataclasses
import hashlib
import io
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
import numpy as np

from launch.tasks.base import Task, Tree
from vision_jax import dinov2
from vision_jax.files import write_whole
from vision_jax.images import Rgb

_see = jax.jit(dinov2.see)


class FeatureCache:
    """A folder of float16 features named for their image's pixels, so that none is ever stale.

    Once it is full, the rest are computed each time. They are the same either way.
    """

    def __init__(self, folder: Path, max_bytes: float) -> None:
        """Takes up what the folder already holds."""
        self.folder, self.lock = folder, threading.Lock()
        self.room = max_bytes - sum(path.stat().st_size for path in folder.glob("*.npy"))

    @cached_property
    def trunk(self) -> Mapping[str, Any]:
        """Loaded on first use, since most presets need none."""
        return dinov2.load()

    def see(self, rgb: Rgb) -> dinov2.Seen:
        """One image and its features."""
        path = self.folder / f"{hashlib.sha256(rgb.tobytes()).hexdigest()}.npy"
        if path.exists():
            return dinov2.Seen(rgb, np.load(path, mmap_mode="r"))
        with self.lock:
            taps = np.asarray(_see(self.trunk, rgb[None]).taps, np.float16)[0]
            np.save(content := io.BytesIO(), taps)
            if content.tell() <= self.room:
                self.room -= content.tell()
                self.folder.mkdir(parents=True, exist_ok=True)
                write_whole(path, content.getvalue())
        return dinov2.Seen(rgb, taps)


def on_frozen_trunk(task: Task, cache: FeatureCache) -> Task:
    """The task of a head: each example's "image" has its features, and the network its trunk."""

    def example(index: int, rng: np.random.Generator | None) -> Tree:
        plain = task.example(index, rng)
        return {**plain, "image": cache.see(plain["image"])}

    def init(key: jax.Array) -> Any:
        return dataclasses.replace(task.init(key), trunk=cache.trunk)

    return dataclasses.replace(task, init=init, example=example)
