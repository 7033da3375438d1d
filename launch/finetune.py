"""What is particular to learning a user's own classes: sizing the schedule, and the final sheet."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import extract
from extract.drawing import overlaid, sheet
from glance_jax.labels import LabelledPhoto
from launch.config import Config

BASE_STEPS, STEPS_PER_PHOTO = 200, 1.5
CROWD, CROWDED_STEPS = 4, 340  # With more objects a photo than that, even a few photos need these.
VIEWED_PIXELS = 36e6  # In the views of all photos together: DINOv2 is run once on each.
SHEET_ROWS, SHEET_COLUMNS, SHEET_SIDE = 3, 4, 400


def sized(config: Config, photos: int, objects: int) -> Config:
    """The config with `views`, and `steps` unless those are given, set for so much data."""
    least = CROWDED_STEPS if objects > CROWD * photos else 0
    steps = config.steps or max(BASE_STEPS + int(STEPS_PER_PHOTO * photos), least)
    views = min(config.views, max(1, round(VIEWED_PIXELS / config.model.size**2 / photos)))
    return dataclasses.replace(config, steps=steps, views=views)


def write_sheet(params: extract.Params, photos: Sequence[LabelledPhoto], path: Path) -> None:
    """Draws the predictions on up to twelve of the photos, evenly spread over them."""
    cells = []
    for index in np.unique(np.linspace(0, len(photos) - 1, SHEET_ROWS * SHEET_COLUMNS, dtype=int)):
        photo = photos[index]
        targets = extract.segment_target(params, photo.path)
        caption = f"{photo.path.name}: {len(targets)} found, {len(photo.names)} labelled"
        cells.append((caption, overlaid(targets.preview.copy(), targets)))
    columns = min(len(cells), SHEET_COLUMNS)
    cells += [("", np.full((1, 1, 3), 220, np.uint8))] * (-len(cells) % columns)
    rows = [cells[start : start + columns] for start in range(0, len(cells), columns)]
    Image.fromarray(sheet(rows, SHEET_SIDE)).save(path)
