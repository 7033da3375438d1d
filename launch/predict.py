"""Segments photos, folders of photos, videos and cameras, or scikit-image's cat if none is given.

python -m launch.predict [PHOTO|FOLDER|VIDEO|CAMERA ...] [--params=...] [--target=...] [--out=DIR]
python -m launch.predict [PHOTO|FOLDER ...] --shadows [--params=...] [--out=DIR]
python -m launch.predict --boxes=LABELS [--params=...] [--out=DIR]

For a photo NAME it writes NAME.overlay.jpg, NAME.json, and NAME.mask-N.png for each target;
for a video, NAME.overlay.mp4 and NAME.jsonl. A camera is given by its index, such as 0.
With --shadows it writes ShadowImages/, ShadowMasks/ and ShadowOverlays/ instead, and with
--boxes a set of COCO masks.
"""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
from absl import flags

import extract
from extract.api import checked_filter
from extract.explain import explain
from extract.masks import METHODS
from launch import command, outputs, teach, video
from vision_jax.errors import InputError
from vision_jax.images import Rgb, list_images, read_image
from vision_jax.threads import in_threads

CAT = Path(skimage.data.__file__).with_name("chelsea.png")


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
            photos = [path for path in list_images(given) if not outputs.is_output(path, given)]
        if not photos:
            problems.append(f"{given}: no photos in this folder.")
        names |= {Path(os.path.relpath(photo, root)): photo for photo in photos}
    return names, problems


def target_job(params: extract.Params, given: flags.FlagValues) -> Callable[[Path, Path], str]:
    """A function that segments a file, writes its results under a name, and sums them up."""
    names = [name.strip() for names in given.target for name in names.split(",")]
    target, min_score = checked_filter(params, names or None, given.min_score)

    options: dict[str, Any] = {"target": target, "method": given.method, "min_score": min_score}
    segment: Callable[[Rgb], extract.Targets] = partial(extract.segment_target, params, **options)
    # One core is traced while the other compiles.
    blank = np.zeros((8, 8, 3), np.uint8)
    cores: list[Any] = [{"target": []}, {"boxes": [0, 0, 8, 8], "method": given.method}]
    list(in_threads(lambda only: extract.segment_target(params, blank, **only), cores))

    def job(file: Path, name: Path) -> str:
        if video.is_video(file):
            _refuse(given, "a video", ["explain"])
            # A camera's frames cannot be had again, so no recording replaces another.
            name = (
                Path(time.strftime(f"camera-{file}-%Y%m%d-%H%M%S"))
                if video.is_camera(file)
                else name
            )
            return video.annotate(segment, file, Path(given.out) / name, given.max_frames)
        targets = segment(photo := read_image(file))
        figures = (explain(params, photo, one, given.method) for one in targets if given.explain)
        overlay = outputs.write_targets(
            photo, targets, _title(file), Path(given.out) / name, figures
        )
        return f"{', '.join(targets.captions()) or 'no targets'} -> {overlay}"

    return job


def shadow_job(
    params: extract.Params, given: flags.FlagValues, names: Iterable[Path]
) -> Callable[[Path, Path], str]:
    """The same for shadows."""
    _refuse(given, "--shadows", ("target", "method", "min_score", "explain"))
    outputs.claim_labels(Path(given.out), (outputs.PHOTOS, outputs.MASKS), given.params or ["fast"])
    stems = Counter(name.with_suffix("") for name in names)

    def job(file: Path, name: Path) -> str:
        if video.is_video(file):
            raise InputError(f"{file}: --shadows takes photos, not videos.")
        photo, stem = read_image(file), name.with_suffix("")
        shadows = extract.detect_shadows(params, photo)
        mask_name = Path(f"{name if stems[stem] > 1 else stem}.png")
        copy_name = name if name.suffix else Path(f"{name}.png")
        overlay = outputs.write_shadows(photo, shadows, file, copy_name, mask_name, Path(given.out))
        return f"shadow on {shadows.mask.mean():.1%} of the photo -> {overlay}"

    return job


def _refuse(given: flags.FlagValues, mode: str, strays: Sequence[str]) -> None:
    for flag in strays:
        if given[flag].present:
            raise InputError(f"--{flag} does not apply with {mode}.")


def _title(file: Path) -> str:
    return "scikit-image's cat" if file == CAT else str(file)


def predict(params: extract.Params, given: flags.FlagValues, inputs: Sequence[Path]) -> list[str]:
    """Does every photo that it can, and returns what went wrong with the others."""
    photos, problems = plan(inputs) if inputs else ({Path("cat"): CAT}, [])
    job = shadow_job(params, given, photos) if given.shadows else target_job(params, given)

    def attempt(name: Path) -> str | InputError:
        try:
            return f"{_title(photos[name])}: {job(photos[name], name)}"
        except InputError as error:
            return error

    # One photo's files are read and written while another is in the model. A video has threads of
    # its own, and needs the main one for Ctrl-C.
    for videos, names in groupby(photos, lambda name: video.is_video(photos[name])):
        for outcome in (map if videos else in_threads)(attempt, names):
            if isinstance(outcome, InputError):
                problems.append(str(outcome))
            else:
                print(outcome)
    return problems


def main(args: list[str]) -> int:
    """Runs the command. One bad photo does not stop the rest, but makes the status 1."""
    given = flags.FLAGS
    params = extract.load_params(*given.params)
    if given.boxes:
        _refuse(given, "--boxes", ("target", "min_score", "explain", "shadows"))
        if args:
            raise InputError(f"--boxes names its own photos, so {args[0]} does not apply.")
        sources = given.params or ["fast"]
        problems = teach.label_boxes(
            params, Path(given.boxes), Path(given.out), given.method, sources
        )
    else:
        problems = predict(params, given, [Path(arg) for arg in args])
    for problem in problems:  # Last, where they cannot scroll away.
        print(f"error: {problem}", file=sys.stderr)
    return int(bool(problems))


if __name__ == "__main__":
    flags.DEFINE_multi_string("params", [], '"accurate", a run or an exported file.')
    flags.DEFINE_multi_string("target", [], "Classes to keep, with commas between. All by default.")
    flags.DEFINE_enum("method", METHODS[0], METHODS, "How masks are cut.")
    flags.DEFINE_float("min_score", None, "The lowest score to keep. The weights' own by default.")
    flags.DEFINE_bool("explain", False, "Draw each step to each mask, as NAME.explain-N.png.")
    flags.DEFINE_string(
        "boxes", None, "A folder of VOC, YOLO or COCO boxes, to cut a mask for each."
    )
    flags.DEFINE_bool("shadows", False, "Find shadows instead of objects.")
    flags.DEFINE_integer("max_frames", None, "Stop a video after so many.", lower_bound=1)
    flags.DEFINE_string("out", "out", "The folder to write to.")
    command.run(main)
