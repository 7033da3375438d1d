"""Data folders: their files, and the splits that their names stand for."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path

ENDING = r"([-_ ]?(a|set|data|images?|20\d\d))?"
TEST = re.compile(rf"(.*[-_ ])?test(ing)?{ENDING}", re.IGNORECASE)
VAL = re.compile(rf"(?!.*train[-_ ]val)(.*[-_ ])?val(id|idation)?{ENDING}", re.IGNORECASE)


def list_files(folder: Path) -> list[Path]:
    """The files in a folder and below it, in name order. Hidden files and folders are left out."""
    paths = (folder / name for name in glob.iglob("**", root_dir=folder, recursive=True))
    return sorted(path for path in paths if not path.is_dir())


def split_named(folders: Sequence[str]) -> str:
    """The split of what lies in these folders: "test", "val", or else "train"."""
    for split, pattern in (("test", TEST), ("val", VAL)):
        if any(map(pattern.fullmatch, folders)):
            return split
    return "train"
