"""For each line of JSON with a name, a folder and a tile: labels and times the photos there."""

import json
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from fast_slic.avx2 import SlicAvx2

ROUNDS, COMPACTNESS = 3, 10


def opencv(rgb: np.ndarray, tile: int) -> np.ndarray:
    """With no pass for connectivity, as ours has none. Its 8-bit L runs to 255."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    slic = cv2.ximgproc.createSuperpixelSLIC(lab, cv2.ximgproc.SLIC, tile, 2 * COMPACTNESS)
    slic.iterate(ROUNDS)
    return slic.getLabels()


def fast_slic(rgb: np.ndarray, tile: int) -> np.ndarray:
    """Its AVX2 build."""
    count = rgb[..., 0].size // tile**2
    return SlicAvx2(count, compactness=COMPACTNESS, min_size_factor=0).iterate(rgb, ROUNDS)


for name, folder, tile in map(json.loads, sys.stdin):
    labels, seconds = [], []
    for photo in np.load(Path(folder, "photos.npy")):
        start = time.perf_counter()
        labels.append({"OpenCV": opencv, "fast-slic": fast_slic}[name](photo, tile))
        seconds.append(time.perf_counter() - start)
    np.save(Path(folder, f"{name}.npy"), labels)
    print(json.dumps(seconds), flush=True)
