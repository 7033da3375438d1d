"""What all label formats share: finding a label's photo, and checking its boxes against it."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glance_jax.boxes import area_xyxy
from vision_jax import affine
from vision_jax.errors import InputError, each
from vision_jax.images import header

MIN_INSIDE = 0.5  # A box with less of its area in the photo is more than a little past the edge.


@dataclass(frozen=True)
class LabelledPhoto:
    """A photo's objects. Boxes are x0 y0 x1 y1, from 0 at the upright photo's top left corner."""

    path: Path
    boxes: NDArray[np.float64]
    names: tuple[str, ...]
    difficult: NDArray[np.bool_]


class Mark(NamedTuple):
    """One object as its label has it. `place` is its file and line, for messages."""

    place: str
    name: str
    box: Sequence[float]
    difficult: bool = False


class Entry(NamedTuple):
    """One photo's label, before it is checked.

    Attributes:
        file: The label's file.
        place: Where in that it states the photo's size.
        photo: The photo.
        size: The width and height that it states, or zeros. Shares of the photo have None.
        marks: Its objects.
    """

    file: Path
    place: str
    photo: Path
    size: Sequence[float] | None
    marks: Sequence[Mark]


class PhotoIndex:
    """Finds a photo by its name. Among namesakes, the one in the likest folder is meant."""

    def __init__(self, photos: Iterable[Path]) -> None:
        """Takes all the photos that labels may mean."""
        self.photos = list(photos)
        self.named: dict[str, list[Path]] = defaultdict(list)
        for photo in self.photos:
            for name in (photo.stem, photo.name):
                self.named[normal(name).casefold()].append(photo)

    def __contains__(self, name: str) -> bool:
        return normal(name).casefold() in self.named

    def find(self, place: str, folders: Sequence[str], name: str, stated: str = "") -> Path:
        """The photo of this stem or name for a label in these folders.

        The `stated` file name is often stale, so it only breaks a tie or fills a gap.
        """
        stated = PureWindowsPath(stated).name  # This splits at both kinds of slash.

        def unlikeness(photo: Path) -> tuple[int, ...]:
            theirs = photo.parent.parts
            by_depth = {*enumerate(reversed(folders))} ^ {*enumerate(reversed(theirs))}
            other_case = name not in (photo.stem, photo.name)
            return len({*folders} ^ {*theirs}), len(by_depth), other_case, photo.name != stated

        known = name if name in self else stated
        if known not in self:
            raise InputError(f"{place}: found no photo called {name!r}.")
        best, *others = sorted(self.named[normal(known).casefold()], key=unlikeness)
        if others and unlikeness(others[0]) == unlikeness(best):
            raise InputError(f"{place}: it could be the label of {best} or of {others[0]}.")
        return best


def normal(name: str) -> str:
    """A name without the differences that cannot be seen. macOS spells "é" as two characters."""
    return unicodedata.normalize("NFC", name.strip())


def lines_of(path: Path) -> list[str]:
    """A text file's lines, stripped."""
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error


def checked(entry: Entry) -> LabelledPhoto:
    """The label in the upright photo's pixels, with its boxes clipped to it."""
    stored, turn = header(entry.photo)
    upright = tuple(abs(turn[:2, :2] @ stored).astype(int).tolist())
    view = np.eye(3)
    if entry.size is None:
        view = np.diag([*upright, 1.0])
    elif all(entry.size) and tuple(entry.size) != upright:
        if tuple(entry.size) != stored:
            raise InputError(
                f"{entry.place}: the label is for a photo of {entry.size[0]:g}x{entry.size[1]:g}, "
                f"but {entry.photo} is {upright[0]}x{upright[1]}."
            )
        view = turn  # The labelling tool ignored the photo's EXIF rotation.

    def inside(mark: Mark) -> NDArray[np.float64]:
        said = f"{mark.place}: the box {', '.join(f'{side:g}' for side in mark.box)}"
        x0, y0, x1, y1 = mark.box
        if not (-1e9 < x0 < x1 < 1e9 and -1e9 < y0 < y1 < 1e9):
            raise InputError(f"{said} is inverted, empty or not finite.")
        whole = affine.move_xyxy(mark.box, view)
        box = affine.clip_xyxy(whole, upright[::-1])
        if area_xyxy(box) < MIN_INSIDE * area_xyxy(whole):
            raise InputError(f"{said} lies mostly outside the {upright[0]}x{upright[1]} photo.")
        return box

    boxes = np.reshape(each(inside, entry.marks), (-1, 4))
    names = tuple(normal(mark.name) for mark in entry.marks)
    difficult = np.array([mark.difficult for mark in entry.marks], bool)
    return LabelledPhoto(entry.photo, boxes, names, difficult)


def check_spelling(entries: Iterable[Entry]) -> None:
    """Refuses class names that differ only in case, and lists each use of the rarer ones."""
    uses: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for mark in (mark for entry in entries for mark in entry.marks):
        uses[normal(mark.name).casefold()][normal(mark.name)].append(mark.place)
    problems = []
    for spellings in uses.values():
        usual, *others = sorted(spellings, key=lambda name: -len(spellings[name]))
        problems += [
            f"{place}: the class {name!r} differs only in case from {usual!r} "
            f"({spellings[usual][0]}). Use one spelling."
            for name in others
            for place in spellings[name]
        ]
    if problems:
        raise InputError("\n".join(problems))
