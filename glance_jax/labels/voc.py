"""Pascal VOC's XML, and the lists of its development kit."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import XMLParser

from glance_jax.labels.photos import Entry, Mark, PhotoIndex
from vision_jax.errors import InputError, Problems

WITHHELD = re.compile(r"VOC20(08|09|1[012])")  # These years list test photos, but give no labels.
ALIASES = {"default": "train", "valid": "val", "validation": "val"}  # CVAT's names for its lists.


def read_xml(path: Path, photos: PhotoIndex, problems: Problems) -> list[Entry]:
    """The one entry of a label file, or none for other XML. Entities are never expanded."""
    root, lines = _parse(path)
    if root.tag != "annotation":
        if path.stem in photos:
            raise InputError(f"{path}, line {lines[root]}: its root is not a plain <annotation>.")
        return []
    items = [(item, f"{path}, line {lines[item]}") for item in root.findall("object")]
    marks = problems.each(lambda pair: _mark(*pair), items)
    place = f"{path}, line {lines[next(root.iterfind('size'), root)]}"
    size = _numbers(
        [root.findtext(f"size/{s}", "").strip() or "0" for s in ("width", "height")], place
    )
    photo = photos.find(str(path), path.parent.parts, path.stem, root.findtext("filename", ""))
    return [Entry(path, place, photo, size, marks)]


def split_lists(folder: Path) -> dict[str, list[Path]]:
    """The files that list each split's photos, one for each year. Empty if it is no devkit."""
    lists: dict[str, list[Path]] = {}
    for years in ("", "*/", "VOCdevkit/*/"):
        for path in sorted(folder.glob(f"{years}ImageSets/Main/[!.]*.txt")):
            split = ALIASES.get(path.stem.lower(), path.stem.lower())
            if split != "test" or not WITHHELD.fullmatch(path.parents[2].name):
                lists.setdefault(split, []).append(path)
    if "trainval" in lists and not lists.keys() & {"train", "val"}:
        lists["train"] = lists["trainval"]
    return lists if lists.keys() & {"train", "val", "test"} else {}


def _parse(path: Path) -> tuple[Element, dict[Element, int]]:
    """The root, and the line on which each element starts."""
    lines: dict[Element, int] = {}

    def numbered(tag: str, attributes: dict[str, str]) -> Element:
        element = Element(tag, attributes)
        lines[element] = parser.parser.CurrentLineNumber
        return element

    parser: Any = XMLParser(target=TreeBuilder(element_factory=numbered))
    try:
        parser.feed(path.read_bytes())
        return parser.close(), lines
    except DefusedXmlException as error:
        line = parser.parser.CurrentLineNumber
        raise InputError(f"{path}, line {line}: XML entities are not read. Remove them.") from error
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: not well-formed UTF-8 XML: {error}.") from error


def _mark(item: Element, place: str) -> Mark:
    if not (name := item.findtext("name", "").strip()):
        raise InputError(f"{place}: the object has no name.")
    difficult = item.findtext("difficult", "").strip().lower()
    if difficult not in ("", "0", "1", "false", "true", "unspecified"):
        raise InputError(f"{place}: difficult is {difficult!r}, not 0 or 1.")
    sides = [item.findtext(f"bndbox/{side}", "") for side in ("xmin", "ymin", "xmax", "ymax")]
    x0, y0, x1, y1 = _numbers(sides, place)
    # VOC counts pixels from 1, and includes the last one.
    return Mark(place, name, [x0 - 1, y0 - 1, x1, y1], difficult in ("1", "true"))


def _numbers(words: list[str], place: str) -> list[float]:
    try:
        return [*map(float, words)]
    except ValueError:
        raise InputError(f"{place}: {words} are not {len(words)} numbers.") from None
