"""Box labels in the layout of the PASCAL VOC development kit."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import ElementTree
from numpy.typing import NDArray

from vision_jax.errors import InputError, each

LAYOUT = """\
Get VOC 2007 from http://host.robots.ox.ac.uk/pascal/VOC/voc2007/ and point --data at its
VOCdevkit folder, or at any folder laid out like it:
  VOC2007/JPEGImages/NAME.jpg
  VOC2007/Annotations/NAME.xml
  VOC2007/ImageSets/Main/train.txt and val.txt, with one NAME a line"""
WITHHELD = re.compile(r"VOC20(08|09|1[012])")  # These years list test photos, but give no labels.


@dataclass(frozen=True)
class LabelledPhoto:
    """A photo's objects. Boxes are x0 y0 x1 y1, from 0 at the photo's top left corner."""

    path: Path
    boxes: NDArray[np.float64]
    names: tuple[str, ...]
    difficult: NDArray[np.bool_]


def read_voc(folder: Path, split: str) -> list[LabelledPhoto]:
    """The photos of a split, such as "train", from one year's folder or a folder of years."""
    listed = [
        (path.parents[2], stem) for path in split_lists(folder, split) for stem in _stems(path)
    ]
    photos = each(lambda entry: _read_photo(*entry), listed)
    if not photos:
        raise InputError(
            f"{folder}: found no photos listed in ImageSets/Main/{split}.txt.\n{LAYOUT}"
        )
    return photos


def split_lists(folder: Path, split: str) -> list[Path]:
    """The files that list a split's photos, one for each year."""
    name = f"ImageSets/Main/{split}.txt"
    paths = [path for years in ("", "*/", "VOCdevkit/*/") for path in folder.glob(years + name)]
    return sorted(p for p in paths if split != "test" or not WITHHELD.fullmatch(p.parents[2].name))


def _stems(path: Path) -> list[str]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error
    return list(dict.fromkeys(filter(None, map(str.strip, lines))))


def _read_photo(year: Path, stem: str) -> LabelledPhoto:
    photo, xml = year / "JPEGImages" / f"{stem}.jpg", year / "Annotations" / f"{stem}.xml"
    for path in (photo, xml):
        if not path.is_file():
            raise InputError(f"{path}: no such file, though ImageSets lists {stem!r}.")
    try:
        root = ElementTree.parse(xml).getroot()
        if root is None or root.tag != "annotation":
            raise ValueError("its root is not a plain <annotation>")
        objects = [_read_object(item, n) for n, item in enumerate(root.findall("object"), 1)]
    except (ParseError, ValueError) as error:
        raise InputError(f"{xml}: {error}.") from error
    boxes, names, difficult = zip(*objects, strict=True) if objects else ((), (), ())
    return LabelledPhoto(photo, np.reshape(boxes, (-1, 4)), names, np.array(difficult, bool))


def _read_object(item: Element, number: int) -> tuple[list[float], str, bool]:
    name = item.findtext("name", "").strip()
    difficult = item.findtext("difficult", "").strip().lower() or "0"
    sides = [item.findtext(f"bndbox/{side}", "") for side in ("xmin", "ymin", "xmax", "ymax")]
    if not name:
        raise ValueError(f"object {number} has no name")
    if difficult not in ("0", "1", "false", "true"):
        raise ValueError(f"object {number} has difficult = {difficult!r}, not 0 or 1")
    try:
        x0, y0, x1, y1 = map(float, sides)
    except ValueError:
        raise ValueError(f"object {number} has the box {sides}, not four numbers") from None
    if not (-np.inf < x0 <= x1 < np.inf and -np.inf < y0 <= y1 < np.inf):
        raise ValueError(f"object {number} has the inverted or non-finite box {sides}")
    # VOC counts pixels from 1, and includes the last one.
    return [x0 - 1, y0 - 1, x1, y1], name, difficult in ("1", "true")
