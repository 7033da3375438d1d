"""The frames that the benchmarks run on."""

from itertools import islice
from pathlib import Path

import cv2

import extract
from glance_jax.labels import read_labels
from vision_jax.images import Rgb, read_image


def voc_frames(params: extract.Params, count: int = 100) -> list[Rgb]:
    """The first landscape photos of VOC's `val` that give one to three targets at 640x480."""
    photos = (read_image(photo.path) for photo in read_labels(Path("data/voc"))["val"])
    frames = (cv2.resize(photo, (640, 480)) for photo in photos if photo.shape[1] > len(photo))
    return list(
        islice((f for f in frames if 1 <= len(extract.detect_boxes(params, f)) <= 3), count)
    )
