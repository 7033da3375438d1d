"""Every way from a box to a mask that the comparison has. Each gives the mask, and its seconds."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from timing import Ask

import extract
from extract.crops import grow_xyxy
from extract.masks import PAPER_MARGIN, PAPER_SIZE
from vision_jax import affine
from vision_jax.images import Rgb

Method = Callable[[Rgb, np.ndarray], tuple[np.ndarray, float]]


def filled(photo: Rgb, box: np.ndarray) -> np.ndarray:
    """The box itself."""
    mask = np.zeros(photo.shape[:2], bool)
    mask[affine.covered_pixels(box, photo.shape)] = True
    return mask


def grabcut(photo: Rgb, box: np.ndarray) -> np.ndarray:
    """Five rounds on the doubled box. Its outermost pixels are background, so that some are."""
    mask = filled(photo, box)
    window = affine.covered_pixels(grow_xyxy(box, PAPER_MARGIN), photo.shape)
    marks = np.pad(np.uint8(cv2.GC_PR_FGD) * mask[window][1:-1, 1:-1], 1)
    cv2.setRNGSeed(0)
    cv2.grabCut(photo[window], marks, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    mask[window] = marks == cv2.GC_PR_FGD
    return mask


def salient(method: str, photo: Rgb, box: np.ndarray) -> np.ndarray:
    """A saliency map of the patch that the paper's method gets, cut at a half."""
    window = affine.covered_pixels(grow_xyxy(box, PAPER_MARGIN), photo.shape)
    saliency = extract.saliency_map(affine.resize(photo[window], PAPER_SIZE, PAPER_SIZE), method)
    mask = np.zeros(photo.shape[:2], bool)
    mask[window] = cv2.resize(saliency, mask[window].shape[::-1]) > 0.5
    return mask


def ours(params: extract.Params, method: str, photo: Rgb, box: np.ndarray) -> np.ndarray:
    """`segment_target`."""
    return extract.segment_target(params, photo, boxes=box, method=method).masks[0]


def sam(ask: Ask, photo: Rgb, box: np.ndarray) -> tuple[np.ndarray, float]:
    """Asks `sam_peer.py`, which times itself."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "photo.npy"), photo)
        seconds = ask(str(path), box.tolist())
        return np.load(path), seconds


def timed(function: Callable[..., np.ndarray], *args: object) -> tuple[np.ndarray, float]:
    """A function's result, and its seconds."""
    start = time.perf_counter()
    return function(*args), time.perf_counter() - start


def methods(ask: Ask) -> dict[str, Method]:
    """By name."""
    fast, accurate = extract.load_params(), extract.load_params("accurate")
    return {
        "filled box": partial(timed, filled),
        "OpenCV's GrabCut": partial(timed, grabcut),
        "SF": partial(timed, salient, "sf"),
        "GS": partial(timed, salient, "gs"),
        "the paper's method": partial(timed, ours, fast, "paper"),
        "fast, no solver": partial(timed, ours, fast, "evidence"),
        "fast": partial(timed, ours, fast, "learned"),
        "accurate, no solver": partial(timed, ours, accurate, "evidence"),
        "accurate": partial(timed, ours, accurate, "learned"),
        "SAM 2.1 tiny": partial(sam, ask),
    }
