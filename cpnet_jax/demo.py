"""A data set that needs no download: shadows composited over the photos inside scikit-image."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import skimage.data
from numpy.typing import NDArray

from cpnet_jax.compositor import composite
from vision_jax import affine, augment
from vision_jax.images import Rgb, read_image

SOURCE = Path("skimage-composites")  # What `--data` calls it.
SIZE = 96
COPIES = {"train": 60, "test": 20}
PHOTOS = {
    "train": "brick clock_motion coffee grass ihc moon page text",
    "test": "chelsea gravel",
}

_read_once = cache(read_image)


@dataclass(frozen=True)
class Composite:
    """A `Labelled` view of a photo. Any shadow that the photo had of its own is not in the mask."""

    path: Path
    seed: int

    @property
    def name(self) -> str:
        return f"{self.path.stem}-{self.seed}.png"

    def load(self) -> tuple[Rgb, NDArray[np.bool_]]:
        rng, photo = np.random.default_rng([self.seed, *self.name.encode()]), _read_once(self.path)
        height, width = photo.shape[:2]
        view = augment.random_view(rng, [0, 0, width, height], SIZE, zoom=(1.7, 3), slide=0.2)
        lit = augment.random_colours(rng, affine.warp(photo, view, (SIZE, SIZE)))
        return composite(rng, lit, np.zeros((SIZE, SIZE), bool))


def composites(split: str) -> list[Composite]:
    """The "train" or the "test" part. They share no photo."""
    folder = Path(skimage.data.__file__).parent
    names = PHOTOS[split].split()
    return [
        Composite(folder / f"{name}.png", seed) for name in names for seed in range(COPIES[split])
    ]
