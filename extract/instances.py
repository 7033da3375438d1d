"""Instance masks in COCO's format, to train and score the extraction. Host code."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as rle

from vision_jax.errors import InputError
from vision_jax.images import Rgb, read_image

LAYOUT = """\
Get photos and instance annotations from https://cocodataset.org/#download and point --data at
a folder with these two, or at one that has them under train/ and val/:
  annotations.json   COCO's instances format, with polygons or RLE
  images/            the photos that it names
`make teacher-masks` writes data/voc_masks, from the boxes in data/voc."""
SEGMENTED = re.compile(rb'"segmentation"\s*:\s*(\[\s*\[\s*[-\d]|\{\s*")')


@dataclass(frozen=True)
class Instance:
    """One object: its photo, and its mask in run-length form."""

    path: Path
    coded: Any

    @property
    def box(self) -> NDArray[np.float64]:
        """The mask's tight xyxy box."""
        x, y, width, height = rle.toBbox(self.coded)
        return np.array([x, y, x + width, y + height])

    def mask(self) -> NDArray[np.bool_]:
        """At the photo's size."""
        return np.ascontiguousarray(rle.decode(self.coded), bool)

    def photo(self) -> Rgb:
        """The photo, which must be of the size that the labels say."""
        return _photo_of_size(self.path, *self.coded["size"])


@dataclass(frozen=True)
class CocoFile:
    """A checked file of labels. Each annotation's "segmentation" is a compressed RLE."""

    path: Path
    images: dict[Any, tuple[Path, int, int]]  # By id: the photo, its height and its width.
    annotations: list[dict[str, Any]]
    categories: list[dict[str, Any]]

    def photo(self, image_id: Any) -> Rgb:
        """The photo, which must be of the size that the labels say."""
        return _photo_of_size(*self.images[image_id])

    def records(self) -> list[dict[str, Any]]:
        """The annotations as pycocotools scores them. A missing box or area is the mask's."""
        return [
            {"category_id": None}
            | one
            | {"bbox": [*map(float, one.get("bbox") or rle.toBbox(one["segmentation"]))]}
            | {"area": float(one.get("area") or rle.area(one["segmentation"]))}
            for one in self.annotations
        ]


def read_coco(folder: Path, split: str) -> list[Instance]:
    """The objects in `folder/split`, or in a folder without splits. Crowds are not objects."""
    labels = read_coco_file(folder, split)
    instances = [
        Instance(labels.images[one["image_id"]][0], one["segmentation"])
        for one in labels.annotations
        # A sliver of a polygon can cover no pixel, and then has no box.
        if not one["iscrowd"] and rle.area(one["segmentation"])
    ]
    if not instances:
        raise InputError(f"{labels.path} holds no masks.")
    return instances


def read_coco_file(folder: Path, split: str) -> CocoFile:
    """All the labels of `folder/split`, or of a folder without splits."""
    path = labels_file(folder, split)
    if not path.is_file():
        raise InputError(f"{path}: no such file.\n{LAYOUT}")
    place = "its top level"
    annotations = []
    try:
        labels = json.loads(path.read_bytes())
        images = {
            one["id"]: (
                _photo_path(path.parent, one["file_name"]),
                int(one["height"]),
                int(one["width"]),
            )
            for one in labels["images"]
        }
        categories = [
            {"id": one.get("id"), "name": one.get("name")} for one in labels.get("categories") or ()
        ]
        for number, item in enumerate(labels["annotations"]):
            place, crowd = f"annotations[{number}]", int(item.get("iscrowd") or 0)
            _, height, width = images[item["image_id"]]
            if item.get("segmentation") or not crowd:
                coded = _run_lengths(item["segmentation"], height, width)
                annotations.append(item | {"segmentation": coded, "iscrowd": crowd})
    except KeyError as error:
        raise InputError(f"{path}, at {place}: {error} is missing.") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{path}, at {place}: {error}.") from error
    photos = {images[one["image_id"]][0] for one in annotations}
    if missing := sorted(str(photo) for photo in photos if not photo.is_file()):
        raise InputError("\n".join([f"{path} names photos that do not exist:", *missing]))
    return CocoFile(path, images, annotations, categories)


def run_lengths_of(mask: NDArray[np.bool_]) -> dict[str, Any]:
    """A mask's "segmentation" and "area", as a COCO file holds them."""
    coded = rle.encode(np.asfortranarray(mask))
    segmentation = {"size": coded["size"], "counts": coded["counts"].decode()}
    return {"segmentation": segmentation, "area": int(rle.area(coded))}


def labels_file(folder: Path, split: str) -> Path:
    """Where a split's labels are, if they exist: annotations.json, or else the only JSON file."""
    names = ("val", "valid", "test") if split == "val" else (split,)
    folder = next((folder / name for name in names if (folder / name).is_dir()), folder)
    only = list(folder.glob("[!.]*.json"))
    return only[0] if len(only) == 1 else folder / "annotations.json"


def has_masks(folder: Path, split: str) -> bool:
    """Whether a split has a COCO file with masks in it, and not just boxes."""
    path = labels_file(folder, split)
    return path.is_file() and bool(SEGMENTED.search(path.read_bytes()))


def _photo_path(folder: Path, name: str) -> Path:
    """Under images/, or else beside the labels."""
    paths = [folder / "images" / name, folder / name.replace("\\", "/")]
    return next(filter(Path.is_file, paths), paths[0])


def _photo_of_size(path: Path, height: int, width: int) -> Rgb:
    photo = read_image(path)
    if photo.shape[:2] != (height, width):
        found = f"{photo.shape[1]}x{photo.shape[0]}"
        raise InputError(f"{path} is {found}, but its masks are {width}x{height}.")
    return photo


def _run_lengths(segmentation: Any, height: int, width: int) -> Any:
    if isinstance(segmentation, dict):
        size, counts = segmentation["size"], segmentation["counts"]
        if isinstance(counts, str):
            return segmentation
        if sum(counts) != size[0] * size[1]:
            raise ValueError(f"its run lengths add up to {sum(counts)}, not {size[0]} x {size[1]}")
        return rle.frPyObjects(segmentation, *size)
    polygons = [[*map(float, points)] for points in segmentation or () if len(points) >= 6]
    if not polygons:
        raise ValueError("its segmentation has no polygon of three or more points")
    # pycocotools walks each side pixel by pixel, and would never get to the end of these.
    if not all(abs(value) <= 10 * max(height, width) for points in polygons for value in points):
        raise ValueError("its polygon has a point that is not finite, or far outside the photo")
    return rle.merge(rle.frPyObjects(polygons, height, width))
