"""Augmented canvases to train the detector on. Host code."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from glance_jax.boxes import area_xyxy
from glance_jax.detect import DetectorConfig, canvas_region
from glance_jax.labels import LabelledPhoto
from glance_jax.mimic import Teacher, features_in_pane
from vision_jax import affine, augment
from vision_jax.images import Rgb

MAX_OBJECTS = 100
MOSAIC_SHARE = 0.35
MIN_VISIBLE = 0.25


def training_canvas(
    photos: Sequence[LabelledPhoto],
    config: DetectorConfig,
    index: int,
    rng: np.random.Generator | None,
    *,
    read: Callable[[Path], tuple[Rgb, affine.View]],
    turn_share: float = 0.0,
    teacher: Teacher | None = None,
) -> dict[str, NDArray]:
    """One photo, or a mosaic of it and three others, with boxes padded by class -1.

    Args:
        photos: All that it may show.
        config: The detector's.
        index: Which photo it must show.
        rng: With none, it is the canvas that prediction would see.
        read: From a path to a copy of the photo at any size, and the view from full size to that.
        turn_share: How often the canvas is given one or more quarter turns.
        teacher: With one, the example also has its "features", which are zero outside the photos.
    """
    size = config.size
    panes, chosen, zoom = [(0, 0, size, size)], [index], (0.7, 1.5)
    if rng and rng.random() < MOSAIC_SHARE:
        x, y = rng.integers(size * 3 // 10, size * 7 // 10, 2).tolist()
        panes = [(0, 0, x, y), (x, 0, size, y), (0, y, x, size), (x, y, size, size)]
        chosen, zoom = [index, *rng.integers(len(photos), size=3)], (0.45, 0.9)

    canvas = np.empty((size, size, 3), np.uint8)
    objects, lessons = [], []
    for (x0, y0, x1, y1), photo in zip(panes, (photos[i] for i in chosen), strict=True):
        (image, reduction), shape = read(photo.path), (y1 - y0, x1 - x0)
        region = canvas_region(image.shape)
        view = affine.view_of(region, size)
        if rng:
            view = augment.random_view(rng, region, size, zoom=zoom, stretch=1.35, slide=0.15)
        view = affine.shift((shape[1] - size) / 2, (shape[0] - size) / 2) @ view
        pane = affine.warp(image, view, shape)
        canvas[y0:y1, x0:x1] = augment.random_colours(rng, pane) if rng else pane
        if teacher:
            lessons.append(features_in_pane(teacher, image, view, (x0, y0, x1, y1), size))
        whole = affine.move_xyxy(photo.boxes, view @ reduction)
        seen = affine.clip_xyxy(whole, shape)
        for row in np.flatnonzero(area_xyxy(seen) > np.maximum(MIN_VISIBLE * area_xyxy(whole), 16)):
            if photo.names[row] in config.classes:
                objects.append(
                    [*(seen[row] + [x0, y0, x0, y0]), config.classes.index(photo.names[row])]
                )

    table = np.full((MAX_OBJECTS, 5), -1, np.float32)
    table[: len(objects)] = np.reshape(objects[:MAX_OBJECTS], (-1, 5))
    example: dict[str, NDArray] = {
        "image": canvas,
        "boxes": table[:, :4],
        "classes": table[:, 4].astype(np.int32),
    }
    example |= {"features": sum(lessons[1:], lessons[0])} if lessons else {}
    if rng and turn_share and rng.random() < turn_share:
        turns = int(rng.integers(1, 4))
        view = affine.view_of([0, 0, size, size], size, degrees=-90 * turns)
        example |= {name: np.rot90(one, turns) for name, one in example.items() if one.ndim == 3}
        example["boxes"] = affine.move_xyxy(example["boxes"], view).astype(np.float32)
    return example
