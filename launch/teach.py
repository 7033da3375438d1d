"""Turns box labels into a model-labelled set of COCO instance masks."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

import extract
from extract.instances import run_lengths_of
from glance_jax import coco
from glance_jax.labels import LabelledPhoto, read_labels
from launch import outputs
from launch.outputs import SPLITS
from vision_jax.errors import InputError
from vision_jax.files import write_whole
from vision_jax.threads import in_threads


def label_boxes(
    params: extract.Params, labels: Path, out: Path, method: str, sources: Sequence[str]
) -> list[str]:
    """Writes `out/train`, and `val` and `test` if there are such, and returns what went wrong."""
    found = read_labels(labels)
    lists = {split: found[split] for split in SPLITS if split in found}
    print(*found.notes, sep="\n", end="\n" * bool(found.notes))
    outputs.claim_labels(out, SPLITS, sources)
    names = sorted({name for photos in lists.values() for photo in photos for name in photo.names})

    def cut(photo: LabelledPhoto) -> extract.Targets | InputError:
        try:
            return extract.segment_target(params, photo.path, boxes=photo.boxes, method=method)
        except InputError as error:
            return error

    problems = []
    for split, photos in lists.items():
        images, annotations = [], []
        root = os.path.commonpath(
            [*(os.path.abspath(p.path.parent) for p in photos), os.path.abspath(labels)]
        )
        bar = tqdm(photos, desc=split, unit="photo", disable=None)
        for number, (photo, targets) in enumerate(
            zip(bar, in_threads(cut, photos), strict=True), 1
        ):
            if isinstance(targets, InputError):
                problems.append(f"{photo.path} was left out: {targets}")
                continue
            # Two years of a devkit may share a file name, so folders are kept.
            name = Path(os.path.relpath(photo.path, root)).as_posix()
            outputs.copy_photo(photo.path, out / split / "images" / name)
            height, width = targets.shape
            images.append({"id": number, "file_name": name, "width": width, "height": height})
            annotations += _annotations(number, photo, targets, names)
        content = {
            "info": {"description": f"Masks model-labelled by shadowpick: {', '.join(sources)}"},
            "images": images,
            "annotations": [one | {"id": number} for number, one in enumerate(annotations, 1)],
            "categories": [{"id": number, "name": name} for number, name in enumerate(names, 1)],
        }
        (path := out / split / "annotations.json").parent.mkdir(exist_ok=True)
        write_whole(path, json.dumps(content).encode())
        print(f"{len(annotations)} model-labelled masks in {len(images)} photos -> {path}")
    return problems


def _annotations(
    image_id: int, photo: LabelledPhoto, targets: extract.Targets, names: list[str]
) -> list[dict[str, Any]]:
    return [
        coco.record(image_id, names.index(name) + 1, one.boxes[0], **run_lengths_of(one.masks[0]))
        for name, one in zip(photo.names, targets, strict=True)
    ]
