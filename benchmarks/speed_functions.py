"""Every public function, on photos that nothing was tuned to, from small to large."""

from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from timing import Case, Rows, interleaved, time_each

import extract
from vision_jax.images import Rgb, list_images, read_image

SIZES = ((160, 120), (640, 480), (4000, 3000))
PHOTOS, BLOCKS = 6, 3


def cases(params: extract.Params, photos: list[Rgb]) -> dict[str, Case]:
    """Each gives the seconds for one photo."""
    segment, find_shadows = (
        partial(function, params) for function in (extract.segment_target, extract.detect_shadows)
    )
    depth, camera = np.ones(photos[0].shape[:2], np.float32), np.diag([500, 500, 1])
    functions = {
        "`detect_boxes`": partial(extract.detect_boxes, params),
        "`segment_target`": segment,
        "the same on `frame[..., ::-1]`": lambda photo: segment(photo[..., ::-1]),
        'with `method="paper"`': partial(segment, method="paper"),
        "with `.masks`": lambda photo: segment(photo).masks,
        "with `.grasps`": lambda photo: segment(photo).grasps,
        "with `.grasps` in 3-D": lambda one: segment(one, depth=depth, intrinsics=camera).grasps,
        "`detect_shadows`": find_shadows,
        "`saliency_map`": extract.saliency_map,
    }
    found = [(photo, segment(photo)) for photo in photos]

    def batch() -> list[float]:
        return [time_each(partial(extract.segment_batch, params), [photos])[0] / len(photos)]

    return {name: partial(time_each, one, photos) for name, one in functions.items()} | {
        f"`segment_batch` of {len(photos)}, for each": batch,
        "`draw`": partial(time_each, lambda pair: extract.draw(*pair), found),
    }


def rows() -> Rows:
    """Median milliseconds at each size, on the first COCO photos that give two targets."""
    params, columns = extract.load_params(), []
    every = map(read_image, list_images(Path("data/coco/val/images")))
    photos = [*islice((p for p in every if len(extract.detect_boxes(params, p)) == 2), PHOTOS)]
    for size in SIZES:
        columns.append(interleaved(cases(params, [cv2.resize(p, size) for p in photos]), BLOCKS))
    return [
        [name, *(f"{1e3 * np.median(column[name]):.1f}" for column in columns)]
        for name in columns[0]
    ]
