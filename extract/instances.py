"""Instance masks in COCO's format, to train and score the extraction. Host code."""

import json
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
        photo, (height, width) = read_image(self.path), self.coded["size"]
        if photo.shape[:2] != (height, width):
            found = f"{photo.shape[1]}x{photo.shape[0]}"
            raise InputError(f"{self.path} is {found}, but its masks are {width}x{height}.")
        return photo


def read_coco(folder: Path, split: str) -> list[Instance]:
    """The objects in `folder/split`, or in a folder without splits. Crowds are not objects."""
    path = labels_file(folder, split)
    if not path.is_file():
        raise InputError(f"{path}: no such file.\n{LAYOUT}")
    place = "its top level"
    instances = []
    try:
        labels = json.loads(path.read_bytes())
        images = {image["id"]: image for image in labels["images"]}
        for number, item in enumerate(labels["annotations"]):
            place = f"annotations[{number}]"
            image = images[item["image_id"]]
            if not int(item.get("iscrowd") or 0):
                coded = _run_lengths(
                    item["segmentation"], int(image["height"]), int(image["width"])
                )
                instances.append(Instance(path.parent / "images" / image["file_name"], coded))
    except KeyError as error:
        raise InputError(f"{path}, at {place}: {error} is missing.") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path}, at {place}: {error}.") from error
    if missing := sorted({str(one.path) for one in instances if not one.path.is_file()}):
        raise InputError("\n".join([f"{path} names photos that do not exist:", *missing]))
    # A sliver of a polygon can cover no pixel, and then has no box.
    if not (instances := [one for one in instances if rle.area(one.coded)]):
        raise InputError(f"{path} holds no masks.")
    return instances


def labels_file(folder: Path, split: str) -> Path:
    """Where a split's labels are, if they exist."""
    return (folder / split if (folder / split).is_dir() else folder) / "annotations.json"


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
