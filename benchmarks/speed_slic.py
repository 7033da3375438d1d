"""Our SLIC beside OpenCV's and fast-slic, with the boundary recall of each."""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import jax
import numpy as np
from skimage.segmentation import find_boundaries
from timing import Rows, interleaved, peer, ratio, row, time_each

from extract.colour import linear_lab
from extract.instances import read_coco
from extract.masks import COMPACTNESS, ROUNDS
from extract.superpixels import slic
from vision_jax import affine
from vision_jax.compiling import options

BLOCKS = 4


def labels_of(rgb: np.ndarray, tile: int) -> np.ndarray:
    """As the default method runs it, from RGB."""
    return slic(linear_lab(rgb), tile=tile, compactness=COMPACTNESS, rounds=ROUNDS).labels()


def quality(labels: np.ndarray, truths: np.ndarray) -> list[str]:
    """The share of the true outlines that lies on a boundary, and the share of all pixels."""
    found, outlines = (np.array([*map(find_boundaries, maps)]) for maps in (labels, truths))
    return [f"{found[outlines].mean():.3f}", f"{found.mean():.3f}"]


def rows() -> Rows:
    """On GrabCut's photos, at a crop's size and at a frame's."""
    objects, table = read_coco(Path("data/grabcut"), "val"), []
    jitted = jax.jit(labels_of, static_argnames="tile", compiler_options=options("latency"))
    with tempfile.TemporaryDirectory() as folder, peer("slic/peer.py") as ask:
        for size, tile in (((128, 128), 8), ((640, 480), 16)):
            photos = np.array([affine.resize(one.photo(), *size) for one in objects])
            truths = np.array([cv2.resize(one.mask().view(np.uint8), size) for one in objects])
            np.save(Path(folder, "photos.npy"), photos)

            def ours(rgb: np.ndarray, tile: int = tile) -> np.ndarray:
                return np.asarray(jitted(rgb, tile))

            cases = {"ours": partial(time_each, ours, photos)}
            cases |= {name: partial(ask, name, folder, tile) for name in ("OpenCV", "fast-slic")}
            seconds = interleaved(cases, BLOCKS)
            np.save(Path(folder, "ours.npy"), [*map(ours, photos)])
            for name, taken in seconds.items():
                scores = quality(np.load(Path(folder, f"{name}.npy")), truths)
                title = f"{name}, {size[0]}×{size[1]}"
                table.append(row(title, taken, ratio(taken, seconds["ours"]), *scores))
    return table
