"""YOLO's text labels, with their class names in a data.yaml or a names file."""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
import yaml

from glance_jax.labels.photos import Entry, Mark, PhotoIndex, lines_of
from vision_jax.errors import InputError, Problems
from vision_jax.folders import split_named

NAMES_FILE = re.compile(r".+\.(names|labels|ya?ml)|(classes|labels|names)\.txt", re.IGNORECASE)
ROW = re.compile(rb"\W*\d+(\.0*)?([ \t]+[-+.\de]+){4}")


class Names(NamedTuple):
    """A file of class names by id, and all that it holds if it is YAML."""

    file: Path
    by_id: dict[int, str]
    settings: dict[str, Any]


def read_names(path: Path) -> list[Names]:
    """The names in a file, or none for YAML about something else."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return [Names(path, {n: name for n, name in enumerate(lines_of(path)) if name}, {})]
    try:  # `BaseLoader` builds only strings, lists and dicts, so a class called "no" stays text.
        settings = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not YAML: {' '.join(str(error).split())}") from error
    if not isinstance(settings, dict) or "names" not in settings:
        return []
    names = settings["names"]
    pairs = [*(names.items() if isinstance(names, dict) else enumerate(names))]
    if isinstance(names, str) or not all(
        str(n).isdecimal() and isinstance(s, str) for n, s in pairs
    ):
        raise InputError(f"{path}: `names` must be a list of names, or map ids to names.")
    return [Names(path, {int(n): name for n, name in pairs if name.strip()}, settings)]


def is_label(path: Path, photos: PhotoIndex, names: Sequence[Names]) -> bool:
    """Whether a text file is a photo's label, and no list or note."""
    if NAMES_FILE.fullmatch(path.name):
        return False
    with path.open("rb") as file:
        return bool(names and path.stem in photos) or bool(ROW.match(file.read(200)))


def read_rows(
    path: Path, photos: PhotoIndex, names: Sequence[Names], problems: Problems
) -> list[Entry]:
    """The one entry of a label file. The names file that is nearest above it applies."""
    above = [one for one in names if one.file.parent.absolute() in path.absolute().parents] or names
    if not above:
        raise InputError(f"{path.parent}: found no data.yaml, classes.txt or .names file for it.")
    depth = max(len(one.file.absolute().parts) for one in above)
    first, *rivals = (one for one in above if len(one.file.absolute().parts) == depth)
    for rival in rivals:
        if rival.by_id != first.by_id:
            raise InputError(f"{first.file} and {rival.file} name different classes. Remove one.")
    rows = [(line, f"{path}, line {n}") for n, line in enumerate(lines_of(path), 1) if line]
    marks = problems.each(lambda pair: _mark(*pair, first), rows)
    return [
        Entry(path, str(path), photos.find(str(path), path.parent.parts, path.stem), None, marks)
    ]


def listed_splits(
    names: Sequence[Names], texts: Sequence[Path], photos: PhotoIndex
) -> dict[Path, str]:
    """The split of each photo that a data.yaml, or a list such as valid.txt, puts in one.

    Their paths are often those of another machine, so only the ends of the paths count. A folder
    that is given for training as well is trained on.
    """
    given = [(split_named([path.stem]), path.name) for path in texts]
    given = [(split, name) for split, name in given if split != "train" or name == "train.txt"]
    for one in names:
        for split in ("test", "val", "train"):
            paths = one.settings.get(split) or []
            given += [
                (split, str(path)) for path in (paths if isinstance(paths, list) else [paths])
            ]
    found: dict[Path, str] = {}
    # Later ones win: a list or folder inside another, and else training.
    claims = [(split, _named(text, texts, photos)) for split, text in given]
    for split, named in sorted(claims, key=lambda pair: (-len(pair[1]), pair[0] == "train")):
        found |= dict.fromkeys(named, split)
    return found


def _named(text: str, lists: Sequence[Path], photos: PhotoIndex) -> list[Path]:
    """The photos in the list or folder whose path ends most like this text."""
    parts = [part for part in PureWindowsPath(text).parts if part != ".."]
    for file in lists:
        if [file.name] == parts[-1:]:
            lines = [line for line in map(PureWindowsPath, lines_of(file)) if line.name in photos]
            return [photos.find(str(file), line.parent.parts, line.name) for line in lines]
    for start in range(len(parts)):
        ending = f"/{'/'.join(parts[start:])}/"
        if inside := [photo for photo in photos.photos if ending in f"/{photo.as_posix()}"]:
            # Of a missing "valid/images", "images" alone would match the other splits' photos.
            return inside if split_named(parts[start:]) == split_named(parts[-2:]) else []
    return []


def _mark(line: str, place: str, names: Names) -> Mark:
    try:
        label, *values = map(float, line.split())
    except ValueError:
        raise InputError(f"{place}: {line[:80]!r} is not numbers with spaces between.") from None
    if not label.is_integer() or (name := names.by_id.get(int(label))) is None:
        known = f"{len(names.by_id)} classes (0 to {max(names.by_id, default=0)})"
        raise InputError(f"{place}: class {label:g}, but {names.file} names only {known}.")
    values = values[:4] if "kpt_shape" in names.settings else values
    if len(values) < 4 or len(values) % 2:
        raise InputError(
            f"{place}: {len(values)} numbers follow the class. A box has 4, a polygon 2 a point."
        )
    points = np.reshape(values, (-1, 2))
    if abs(points).max() > 2:
        raise InputError(f"{place}: {abs(points).max():g} is no share of the photo, from 0 to 1.")
    if len(points) == 2:
        return Mark(place, name, [*(points[0] - points[1] / 2), *(points[0] + points[1] / 2)])
    return Mark(place, name, [*points.min(0), *points.max(0)])
