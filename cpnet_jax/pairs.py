"""Photos paired with their shadow masks: SBU, UCF and ISTD as published, or any two folders."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from cpnet_jax.masks import read_mask
from vision_jax.errors import InputError, each
from vision_jax.folders import split_named
from vision_jax.images import Rgb, list_images, read_image, turned_like

LAYOUT = """\
Get SBU from https://www3.cs.stonybrook.edu/~cvl/projects/shadow_noisy_label/index.html and unpack
it into data/sbu, or point --data at a folder that has one of these in it or below it:
  ShadowImages/ and ShadowMasks/    as SBU
  InputImages/ and GroundTruth/     as UCF
  train_A/ and train_B/             as ISTD, and the same for test
  images/ and masks/                where images/NAME.jpg has masks/NAME.png
Any other two folders can be named as --data=PHOTOS:MASKS."""

KNOWN = {
    "ShadowImages": "ShadowMasks",
    "InputImages": "GroundTruth",
    "train_A": "train_B",
    "test_A": "test_B",
    "images": "masks",
}
PHOTOS = re.compile(r".*(image|img|photo|input|rgb).*", re.IGNORECASE)
MASKS = re.compile(r".*(mask|truth|label).*|gts?", re.IGNORECASE)
MASK_ENDING = re.compile(r"[-_.](mask|gt|jpe?g|png)$", re.IGNORECASE)
MAX_DEPTH = 3


class Labelled(Protocol):
    """A photo with a mask, from files or composited."""

    @property
    def name(self) -> str:
        """Its path below its folder of photos."""

    @property
    def path(self) -> Path:
        """The photo that it shows."""

    def load(self) -> tuple[Rgb, NDArray[np.bool_]]:
        """The photo and its mask, of one size."""


@dataclass(frozen=True)
class Pair:
    """A `Labelled` photo whose mask is a file."""

    name: str
    path: Path
    mask_path: Path

    def load(self) -> tuple[Rgb, NDArray[np.bool_]]:
        photo, mask = read_image(self.path), read_mask(self.mask_path)
        if mask.shape != photo.shape[:2]:  # Some labelling tools ignore EXIF rotation.
            mask = turned_like(self.path, mask)
        if mask.shape != photo.shape[:2]:
            sizes = ["x".join(map(str, image.shape[1::-1])) for image in (mask, photo)]
            raise InputError(f"{self.mask_path} is {sizes[0]}, but {self.path} is {sizes[1]}.")
        return photo, mask


def read_pairs(source: Path, split: str) -> list[Pair]:
    """The "train" or "test" pairs, in name order. Every one is decoded, and every fault reported.

    Training never gets what lies in a folder named for test or validation. Testing gets the first
    of those two that exists, or else everything.
    """
    if not (found := _photos(source)):
        raise InputError(f"{source}: found no photos with a folder of masks.\n{LAYOUT}")
    if split == "test":
        split = next(side for side in ("test", "val", "train") if side in found)
    if split not in found:
        raise InputError(f"{source} holds only test photos, which must not be trained on.")

    def checked(name: str, path: Path, masks: MaskFolder) -> Pair:
        pair = Pair(name, path, masks.file_for(name, path))
        pair.load()
        return pair

    return each(lambda row: checked(*row), found[split])


def splits_in(source: Path) -> set[str]:
    """Which of "train", "val" and "test" it has photos for, with a folder of masks."""
    return set(_photos(source))


class MaskFolder:
    """Finds the mask NAME.png, NAME_mask.png or the like for the photo NAME.jpg."""

    def __init__(self, folder: Path) -> None:
        """Lists the folder, at any depth."""
        self.folder = folder
        self.exact: dict[str, list[Path]] = defaultdict(list)
        self.loose: dict[str, list[Path]] = defaultdict(list)
        for path in list_images(folder):
            stem = path.relative_to(folder).with_suffix("").as_posix()
            self.exact[stem].append(path)
            self.loose[MASK_ENDING.sub("", stem)].append(path)

    def file_for(self, name: str, photo: Path) -> Path:
        """The one file for a photo of this name."""
        stem = os.path.splitext(name)[0]
        paths = self.exact.get(name) or self.exact.get(stem) or self.loose.get(stem)
        if not paths:
            raise InputError(f"{photo} has no mask in {self.folder}.")
        if len(paths) > 1:
            raise InputError(f"{photo} has more than one mask: {', '.join(map(str, paths))}.")
        return paths[0]


def _photos(source: Path) -> dict[str, list[tuple[str, Path, MaskFolder]]]:
    """Each photo's name, path and masks, by split."""
    if not source.exists() and os.pathsep in str(source):
        photos, masks = map(Path, str(source).split(os.pathsep, 1))
        source, folders = photos.parent, [(photos, masks)]
    else:
        folders = _folder_pairs(source, MAX_DEPTH)
    # The names above the source are the user's own, and say nothing of splits.
    own = [source.name] if source.name.lower() in ("sbu-test", "test", "val") else []
    found = defaultdict(list)
    for photos, masks in folders:
        index = MaskFolder(masks)
        for path in list_images(photos):
            split = split_named([*own, *path.parent.relative_to(source).parts])
            found[split].append((path.relative_to(photos).as_posix(), path, index))
    return found


def _folder_pairs(folder: Path, depth: int) -> list[tuple[Path, Path]]:
    """The folders of photos and masks here, or else in the folders below."""
    inside = {path.name: path for path in sorted(folder.glob("[!.]*/")) if path.name != "__MACOSX"}
    if known := [(inside[a], inside[b]) for a, b in KNOWN.items() if a in inside and b in inside]:
        return known
    masks = [path for name, path in inside.items() if MASKS.fullmatch(name)]
    photos = [path for name, path in inside.items() if PHOTOS.fullmatch(name) and path not in masks]
    if photos and masks:
        if len(photos + masks) > 2:
            raise InputError(
                f"{folder}: cannot tell its photos and masks apart. Pass PHOTOS:MASKS."
            )
        return [(photos[0], masks[0])]
    return [pair for path in inside.values() if depth for pair in _folder_pairs(path, depth - 1)]
