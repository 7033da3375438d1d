"""The paper's superpixel methods: their maps against the authors', and their times.

python benchmarks/paper.py [FOLDER], where FOLDER has images/, and the maps in rbd/, sf/ and gs/.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from skimage.segmentation import slic
from timing import interleaved, time_each

import extract
from extract.saliency import SALIENCY
from vision_jax.images import Rgb, list_images, read_image

BLOCKS = 5


def errors(folder: Path) -> None:
    """Prints the median over photos of the mean absolute error from the authors' maps."""
    paths = list_images(folder / "images")
    for method in SALIENCY:
        theirs = (read_image(folder / method / f"{path.stem}.png")[..., 0] / 255 for path in paths)
        ours = (extract.saliency_map(path, method) for path in paths)
        each = [abs(a - b).mean() for a, b in zip(ours, theirs, strict=True)]
        print(f"{method}: median error {np.median(each):.3f} on {len(paths)} photos")


def times(folder: Path) -> None:
    """Prints median times, from alternating blocks after a warm-up."""
    photos, params = list(map(read_image, list_images(folder / "images"))), extract.load_params()

    def sized(width: int, height: int, count: int | None = None) -> list[Rgb]:
        return [
            cv2.resize(p, (width, height), interpolation=cv2.INTER_AREA) for p in photos[:count]
        ]

    def paper(patch: Rgb) -> object:  # Doubled, this box is the whole patch.
        return extract.segment_target(params, patch, boxes=[25, 25, 75, 75], method="paper").masks

    cases: dict[str, tuple[Callable[[Rgb], object], list[Rgb]]] = {
        'method="paper", 100x100': (paper, sized(100, 100)),
        "scikit-image's SLIC, 100x100": (partial(slic, compactness=20), sized(100, 100)),
        **{
            f"saliency_map {name}, 400x300": (
                partial(extract.saliency_map, method=name),
                sized(400, 300),
            )
            for name in SALIENCY
        },
        "saliency_map rbd, 4000x3000": (extract.saliency_map, sized(4000, 3000, 4)),
    }
    timers = {name: partial(time_each, *case) for name, case in cases.items()}
    for name, taken in interleaved(timers, BLOCKS).items():
        print(f"{name:<32}{1e3 * np.median(taken):8.2f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("data/saliency"))
    folder = parser.parse_args().folder
    times(folder)
    errors(folder)
