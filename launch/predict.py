"""Segments photos and folders of photos, or scikit-image's cat if none is given.

python -m launch.predict [PHOTO|FOLDER ...] [--params=...] [--target=CLASS ...] [--out=DIR]

For a photo NAME it writes NAME.overlay.jpg, NAME.json, and NAME.mask-N.png for each target.
"""

import json
import os
import re
import sys
from collections.abc import Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import skimage.data
from absl import flags
from PIL import Image

import extract
from extract.api import checked_filter
from extract.masks import METHODS
from launch import command
from vision_jax.errors import InputError
from vision_jax.images import Rgb, list_images, read_image

OUTPUT = re.compile(r".+\.(overlay\.jpg|mask-\d+\.png)")  # Ours, so never an input.


def plan(inputs: Sequence[Path]) -> tuple[dict[Path, Path], list[str]]:
    """Each photo's name under the output folder, and what is wrong with the inputs.

    A name is the photo's path below the deepest folder that holds all the inputs, suffix and
    all, so no two photos share one.
    """
    absolute = [Path(os.path.abspath(path)) for path in inputs]  # Links keep their own names.
    folders = [path if path.is_dir() else path.parent for path in absolute]
    root = os.path.commonpath(folders)
    names: dict[Path, Path] = {}
    problems = []
    for given in inputs:
        photos = [given]
        if given.is_dir():
            photos = [path for path in list_images(given) if not OUTPUT.fullmatch(path.name)]
        if not photos:
            problems.append(f"{given}: no photos in this folder.")
        names |= {Path(os.path.relpath(photo, root)): photo for photo in photos}
    return names, problems


def write_results(photo: Rgb, targets: extract.Targets, source: str, stem: Path) -> Path:
    """Writes a photo's masks, JSON and overlay over any earlier ones, and returns the overlay."""
    stem.parent.mkdir(parents=True, exist_ok=True)

    def mask_path(number: int) -> Path:
        return Path(f"{stem}.mask-{number}.png")

    records: list[dict[str, Any]] = []
    for number, one in enumerate(targets):
        cv2.imencode(".png", one.masks[0].view(np.uint8) * np.uint8(255))[1].tofile(
            mask_path(number)
        )
        records.append(
            {
                "label": one.labels[0],
                "score": round(float(one.scores[0]), 4),
                "box": [round(side, 1) for side in one.boxes[0].tolist()],
                "area": int(np.count_nonzero(one.masks)),
                "mask": mask_path(number).name,
            }
        )
    for stale in takewhile(Path.exists, map(mask_path, count(len(targets)))):
        stale.unlink()
    height, width = targets.shape
    summary = {"photo": source, "width": width, "height": height, "targets": records}
    Path(f"{stem}.json").write_text(json.dumps(summary, indent=2) + "\n")
    overlay = Path(f"{stem}.overlay.jpg")
    Image.fromarray(extract.draw(photo, targets)).save(overlay, quality=92)
    return overlay


def main(args: list[str]) -> int:
    """Runs the command. One bad photo does not stop the rest, but makes the status 1."""
    given = flags.FLAGS
    params = extract.load_params(*given.params)
    names = [name.strip() for names in given.target for name in names.split(",")]
    target, min_score = checked_filter(params, names or None, given.min_score)

    def predict(photo: Rgb, source: str, name: Path) -> None:
        targets = extract.segment_target(
            params, photo, target=target, method=given.method, min_score=min_score
        )
        overlay = write_results(photo, targets, source, Path(given.out) / name)
        print(f"{source}: {', '.join(targets.captions()) or 'no targets'} -> {overlay}")

    if not args:
        predict(skimage.data.chelsea(), "scikit-image's cat", Path("cat"))
        return 0
    photos, problems = plan([Path(arg) for arg in args])
    for name, path in photos.items():
        try:
            predict(read_image(path), str(path), name)
        except InputError as error:
            problems.append(str(error))
    for problem in problems:  # Last, where they cannot scroll away.
        print(f"error: {problem}", file=sys.stderr)
    return int(bool(problems))


if __name__ == "__main__":
    flags.DEFINE_multi_string("params", [], "A run or an exported file, to replace shipped parts.")
    flags.DEFINE_multi_string("target", [], "Classes to keep, with commas between. All by default.")
    flags.DEFINE_enum("method", METHODS[0], METHODS, "How masks are cut.")
    flags.DEFINE_float("min_score", None, "The lowest score to keep. The weights' own by default.")
    flags.DEFINE_string("out", "out", "The folder to write to.")
    command.run(main)
