"""The boxes of a COCO JSON file."""

import json
import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from glance_jax.labels.photos import Entry, Mark, PhotoIndex
from vision_jax.errors import InputError, Problems

SLIPS = (KeyError, TypeError, ValueError, AttributeError, OverflowError)


def read_json(path: Path, photos: PhotoIndex, problems: Problems) -> list[Entry]:
    """An entry for each photo in the file, or none for other JSON.

    Such a file is often one line, so a place in it is given as an index, from 0.
    """
    content = path.read_bytes()
    try:
        labels = json.loads(content)
    except ValueError as error:
        if b'"images"' not in content and b'"annotations"' not in content:
            return []
        raise InputError(f"{path}: not UTF-8 JSON: {error}.") from error
    if not isinstance(labels, dict) or not {"images", "annotations"} <= labels.keys():
        return []

    def rows(key: str, read: Any) -> list[Any]:
        def guarded(number: int) -> Any:
            place = f"{path}, {key}[{number}]"
            try:
                return read(labels[key][number], place)
            except InputError:
                raise
            except SLIPS as error:
                cause = f"{error} is missing" if isinstance(error, KeyError) else error
                raise InputError(f"{place}: {cause}.") from error

        if not isinstance(labels.get(key), list):
            raise InputError(f"{path}: it has no list of {key}.")
        return problems.each(guarded, range(len(labels[key])))

    names: dict[str, str] = {}
    marks: dict[str, list[Mark]] = defaultdict(list)

    def category(item: Any, place: str) -> None:
        name = "" if item["name"] is None else str(item["name"]).strip()
        if (other := names.setdefault(str(item["id"]), name)) != name:
            raise InputError(f"{place}: the id {item['id']} is also that of {other!r}.")

    def image(item: Any, place: str) -> Entry:
        if (key := str(item["id"])) in marks:
            raise InputError(f"{place}: an earlier photo has the id {key} too.")
        own, name = marks[key], PureWindowsPath(item["file_name"])
        # The photos of instances_train.json lie in a folder called train.
        folders = [*path.parent.parts, re.split("[-_]", path.stem)[-1], *name.parent.parts]
        photo = photos.find(place, folders, name.name if name.name in photos else name.stem)
        size = [float(item.get(side) or 0) for side in ("width", "height")]
        return Entry(path, place, photo, size, own)

    def annotation(item: Any, place: str) -> None:
        if str(item["image_id"]) not in marks:
            raise InputError(f"{place}: no photo has the id {item['image_id']}.")
        if not (name := names.get(str(item["category_id"]))):
            raise InputError(f"{place}: no named category has the id {item['category_id']}.")
        # CVAT, which adds "attributes", calls each mask that was painted a crowd.
        crowd = bool(int(item.get("iscrowd") or 0)) and "attributes" not in item
        marks[str(item["image_id"])].append(Mark(place, name, _box(item), crowd))

    rows("categories", category)
    entries = rows("images", image)
    rows("annotations", annotation)
    return entries


def _box(item: Any) -> list[float]:
    if not item.get("bbox") and isinstance(polygons := item.get("segmentation"), list) and polygons:
        points = np.hstack(polygons).astype(float).reshape(-1, 2)
        return [*points.min(0), *points.max(0)]
    if len(item["bbox"]) != 4:
        raise ValueError(f"its bbox {item['bbox']} is not x, y, width and height")
    x, y, width, height = map(float, item["bbox"])
    return [x, y, x + width, y + height]
