"""From a folder to its labelled photos, by split, whichever formats it holds."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from glance_jax.labels import coco, voc, yolo
from glance_jax.labels.photos import (
    Entry,
    LabelledPhoto,
    PhotoIndex,
    check_spelling,
    checked,
    lines_of,
)
from vision_jax.errors import InputError, Problems
from vision_jax.folders import list_files, split_named
from vision_jax.images import SUFFIX, list_images

LAYOUT = """\
Point --data at a folder with photos and their box labels, at any depth, in one of these formats:
  Pascal VOC   NAME.xml for each photo
  YOLO         NAME.txt for each photo, and a data.yaml, classes.txt or .names file
  COCO         a .json file with images, annotations and categories
Folders called val, valid or test are never trained on. VOC 2007 is read as it unpacks, with
JPEGImages/, Annotations/ and ImageSets/Main/. Get it from
http://host.robots.ox.ac.uk/pascal/VOC/voc2007/"""

AGREEMENT = 2.0  # Pixels. Tools differ in how they round, and in counting from 0 or from 1.
LEVELS_UP = 3  # How far above a folder of labels its photos or its class names may be.


@dataclass(frozen=True)
class Labels:
    """A data set. One without splits is all "train".

    Attributes:
        source: Its folder or file.
        readers: For each split, what gives its photos. A devkit's are read only when asked for.
        notes: What the user should be told about photos that have no label.
    """

    source: Path
    readers: Mapping[str, Callable[[], list[LabelledPhoto]]]
    notes: Sequence[str] = ()

    def __contains__(self, split: str) -> bool:
        return split in self.readers

    def __getitem__(self, split: str) -> list[LabelledPhoto]:
        if split not in self or not (photos := self.readers[split]()):
            raise InputError(f"{self.source}: found no `{split}` photos.\n{LAYOUT}")
        return photos


def read_labels(source: Path) -> Labels:
    """The labels in a folder, or of one data.yaml or COCO file. One error lists all faults."""
    if devkit := voc.split_lists(source):
        return Labels(source, {split: partial(_listed, paths) for split, paths in devkit.items()})
    root = source.parent if source.is_file() else source
    files = list_files(root)
    photos = PhotoIndex([f for f in files if SUFFIX.fullmatch(f.suffix)] or _photos_above(root))
    files = [source] if source.suffix.lower() == ".json" else files
    problems = Problems()

    def read_all(read: Callable[[Path], list], paths: Iterable[Path]) -> list:
        return [one for some in problems.each(read, paths) for one in some]

    def ending(suffix: str) -> list[Path]:
        return [file for file in files if file.suffix.lower() == suffix]

    entries = read_all(lambda file: voc.read_xml(file, photos, problems), ending(".xml"))
    entries += read_all(lambda file: coco.read_json(file, photos, problems), ending(".json"))
    names, lists = [], []
    if texts := ending(".txt"):
        names = read_all(
            yolo.read_names, [source] if source.is_file() else _names_files(root, files)
        )
        rows = [file for file in texts if yolo.is_label(file, photos, names)]
        lists = sorted({*texts} - {*rows})
        entries += read_all(lambda file: yolo.read_rows(file, photos, names, problems), rows)
    labelled = _merged(entries, problems)
    if not labelled:
        raise InputError(f"{source}: found no box labels.\n{LAYOUT}")

    # With a data.yaml, no label means no objects. Elsewhere it may mean that nobody has looked yet.
    bare, notes = [photo for photo in photos.photos if photo not in labelled], []
    if bare and source.suffix.lower() != ".json":
        empty = any(one.settings for one in names)
        fate = "are taken to show no objects" if empty else "are left out"
        examples = ", ".join(map(str, bare[:5])) + ", ..." * (len(bare) > 5)
        notes.append(f"{len(bare)} photos have no label, and {fate}: {examples}")
        labelled |= {photo: checked(Entry(photo, "", photo, None, [])) for photo in bare if empty}
    listed, splits = yolo.listed_splits(names, lists, photos), dict[str, list[LabelledPhoto]]()
    by_file = {e.photo: s for e in entries if (s := _split_of(e, root)) != "train"}
    for path, photo in sorted(labelled.items()):
        split = listed.get(path) or by_file.get(path) or split_named(_below(path, root))
        splits.setdefault(split, []).append(photo)
    return Labels(source, {split: some.copy for split, some in splits.items()}, notes)


def holds_labels(source: Path) -> bool:
    """Whether it has any file that may hold box labels. This reads none of them."""
    suffixes = (file.suffix.lower() for file in list_files(source))
    return source.is_file() or any(suffix in (".xml", ".json", ".txt") for suffix in suffixes)


def _listed(lists: Sequence[Path]) -> list[LabelledPhoto]:
    """The photos of a devkit's lists."""
    problems, entries = Problems(), []
    for path in lists:
        year = path.parents[2]
        photos = PhotoIndex(list_images(year / "JPEGImages") or list_images(year))

        def read(stem: str, path: Path = path, photos: PhotoIndex = photos) -> list[Entry]:
            if not (xml := path.parents[2] / "Annotations" / f"{stem}.xml").is_file():
                raise InputError(f"{xml}: no such file, though {path} lists {stem!r}.")
            return voc.read_xml(xml, photos, problems)

        stems = dict.fromkeys(filter(None, lines_of(path)))
        entries += [entry for some in problems.each(read, stems) for entry in some]
    return [*_merged(entries, problems).values()]


def _merged(entries: Sequence[Entry], problems: Problems) -> dict[Path, LabelledPhoto]:
    """Each photo's label, once nothing is wrong. Copies of a label must agree."""
    found: dict[Path, tuple[Entry, LabelledPhoto]] = {}

    def add(entry: Entry) -> None:
        photo = checked(entry)
        first, known = found.setdefault(entry.photo, (entry, photo))
        if first is not entry and not _agree(known, photo):
            raise InputError(
                f"{entry.place}: {first.place} labels {entry.photo} too, with other objects. "
                "Remove one, or point --data at the labels to use."
            )

    problems.each(add, entries)
    problems.each(check_spelling, [entries])
    problems.check()
    return {path: photo for path, (_, photo) in found.items()}


def _agree(a: LabelledPhoto, b: LabelledPhoto) -> bool:
    if sorted(a.names) != sorted(b.names):
        return False
    close = abs(a.boxes[:, None] - b.boxes).max(-1) <= AGREEMENT
    return bool((close & (np.array(a.names, str)[:, None] == np.array(b.names, str))).any(1).all())


def _split_of(entry: Entry, root: Path) -> str:
    """The split that a label's folders name, or a COCO file's own name."""
    own = [entry.file.stem] if entry.file.suffix.lower() == ".json" else []
    return split_named([*_below(entry.file, root), *own])


def _below(path: Path, root: Path) -> tuple[str, ...]:
    """A file's folders below the root. The names above it are the user's own, and mean nothing."""
    return path.parent.relative_to(root).parts if path.is_relative_to(root) else ()


def _above(root: Path) -> list[Path]:
    return [Path(os.path.normpath(root / ("../" * up))) for up in range(1, LEVELS_UP + 1)]


def _photos_above(root: Path) -> list[Path]:
    folders = (up / name for up in _above(root) for name in ("images", "JPEGImages"))
    return next(filter(None, map(list_images, folders)), [])


def _names_files(root: Path, files: Sequence[Path]) -> list[Path]:
    """Those in the folder or, if it is one split of an export, those just above it."""
    above = (sorted(up.glob("[!.]*.*")) for up in _above(root)[:2])
    found = ([f for f in some if yolo.NAMES_FILE.fullmatch(f.name)] for some in (files, *above))
    return next(filter(None, found), [])
