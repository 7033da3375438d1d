"""The commands as a user runs them, beside the work that they cannot avoid."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from frames import voc_frames
from timing import Rows, interleaved, row, time_each

import extract
from cpnet_jax.pairs import read_pairs
from extract.instances import read_coco
from extract.masks import METHODS
from extract.params import SHIPPED
from glance_jax.labels import read_labels
from glance_jax.metrics import AP_MIN_SCORE
from launch import outputs
from vision_jax.images import read_image

PHOTOS, FRAMES, BLOCKS = 500, 300, 2
EVIDENCE = SHIPPED / "extract_fast.safetensors"


def command(folder: str, name: str, *args: object) -> list[float]:
    """The seconds of a whole process, which has its output and its cache in the folder."""
    words = [sys.executable, "-m", f"launch.{name}", f"--out={folder}/out", *map(str, args)]
    variables = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
    return time_each(partial(subprocess.check_output, env=variables), [words])


def start_rows() -> Rows:
    """`launch.predict` on the cat, until the process has ended."""
    first, later = [], []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            first += command(folder, "predict")
            later += command(folder, "predict") + command(folder, "predict")
    return [row("the first time", first), row("after that", later)]


def rows() -> Rows:
    """Seconds for each command less its start, for its model alone, and for its files alone."""
    params = extract.load_params()
    segment = partial(extract.segment_target, params)
    paths = [photo.path for photo in read_labels(Path("data/voc"))["val"]]
    photos, frames = [*map(read_image, paths)], voc_frames(params) * (FRAMES // 100)
    objects = [(one.photo(), one.box) for one in read_coco(Path("data/coco_mval"), "val")]
    shaded = [pair.load()[0] for pair in read_pairs(Path("data/sbu"), "test")]
    with tempfile.TemporaryDirectory() as folder:
        _write_video(movie := f"{folder}/in.mp4", frames)
        run, found = partial(command, folder), {}

        def photo_files(path: Path) -> None:
            outputs.write_targets(read_image(path), found[path], "", Path(folder, path.name))

        def video_files(_: object) -> None:
            capture = cv2.VideoCapture(movie)
            drawn = (extract.draw(capture.read()[1], found[n]) for n in range(FRAMES))
            _write_video(f"{folder}/drawn.mp4", drawn)

        def keep(key_and_photo: tuple[object, np.ndarray]) -> None:
            found[key_and_photo[0]] = segment(key_and_photo[1])

        def all_methods(one: tuple[np.ndarray, np.ndarray]) -> object:
            return [segment(one[0], boxes=one[1], method=method).masks for method in METHODS]

        scored = partial(run, "evaluate", "--params=fast")
        jobs = {
            f"`launch.predict`, {PHOTOS} VOC photos": (
                partial(run, "predict", *paths[:PHOTOS]),
                partial(time_each, keep, [*zip(paths[:PHOTOS], photos, strict=False)]),
                partial(time_each, photo_files, paths[:PHOTOS]),
            ),
            f"`launch.predict`, a 640×480 video of {FRAMES} frames": (
                partial(run, "predict", movie),
                partial(time_each, keep, [*enumerate(frames)]),
                partial(time_each, video_files, [None]),
            ),
            "`launch.evaluate`, VOC's boxes": (
                partial(scored, "--data=data/voc"),
                partial(
                    time_each, partial(extract.detect_boxes, params, min_score=AP_MIN_SCORE), photos
                ),
            ),
            "`launch.evaluate`, COCO-MVal's masks": (
                partial(run, "evaluate", f"--params={EVIDENCE}", "--data=data/coco_mval"),
                partial(time_each, all_methods, objects),
            ),
            "`launch.evaluate`, SBU's shadows": (
                partial(scored, "--data=data/sbu"),
                partial(time_each, partial(extract.detect_shadows, params), shaded),
            ),
        }
        cases = {(name, n): case for name, some in jobs.items() for n, case in enumerate(some)}
        seconds = interleaved(cases, BLOCKS)
        start = min(run("predict")[0] for _ in range(3))
    table = []
    for name, some in jobs.items():
        whole, *parts = (seconds[name, n].sum() / BLOCKS for n in range(len(some)))
        whole -= start
        cells = [f"{one:.1f}" for one in (whole, *parts)] + [""] * (len(parts) < 2)
        table.append([name, *cells, f"{whole / max(parts):.2f}"])
    return table


def _write_video(path: str, frames: Iterable[np.ndarray]) -> None:
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
