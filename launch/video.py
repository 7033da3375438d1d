"""`launch.predict` on a video file or a camera, a few frames at a time."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

import extract
from launch import outputs
from launch.signals import deferred_stop
from vision_jax.errors import InputError
from vision_jax.images import Rgb
from vision_jax.threads import in_threads

SUFFIX = re.compile(r"\.(avi|m4v|mkv|mov|mp4|mpe?g|mts|ogv|ts|webm|wmv)", re.IGNORECASE)
DEFAULT_RATE = 30.0  # Some cameras do not tell theirs.


def is_camera(source: Path) -> bool:
    """Whether it is a camera's index: a number that names no file or folder."""
    return str(source).isdecimal() and not source.exists()


def is_video(source: Path) -> bool:
    """Whether it is a video file, by its name, or a camera."""
    return is_camera(source) or bool(SUFFIX.fullmatch(source.suffix))


def annotate(
    segment: Callable[[Rgb], extract.Targets], source: Path, stem: Path, max_frames: int | None
) -> str:
    """Writes STEM.overlay.mp4 and STEM.jsonl, and sums them up. Ctrl-C leaves both whole."""
    camera, movie = is_camera(source), Path(f"{stem}.overlay.mp4")
    if not camera and not source.is_file():  # OpenCV would take it for a URL or a pattern.
        raise InputError(f"{source}: no such file.")
    capture = cv2.VideoCapture(int(str(source)) if camera else str(source.absolute()))

    def annotated(shot: tuple[float, Any]) -> tuple[dict[str, Any], Any]:
        targets = segment(photo := np.asarray(cv2.cvtColor(shot[1], cv2.COLOR_BGR2RGB), np.uint8))
        overlay = cv2.cvtColor(extract.draw(photo, targets), cv2.COLOR_RGB2BGR)
        return {"seconds": shot[0], **outputs.summary(targets)}, overlay

    with deferred_stop() as stop, ExitStack() as stack:
        stack.callback(capture.release)
        capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)  # A camera's backlog would be stale.
        more, frame = capture.read()
        if not more:
            raise InputError(f"{source}: {'no such camera' if camera else 'not a readable video'}.")
        rate, total = capture.get(cv2.CAP_PROP_FPS), int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        rate = rate if 0 < rate < 1000 else DEFAULT_RATE
        stem.parent.mkdir(parents=True, exist_ok=True)
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        writer = cv2.VideoWriter(str(movie.absolute()), codec, rate, frame.shape[1::-1])
        stack.callback(writer.release)
        if not writer.isOpened():
            raise InputError(f"{movie}: cannot be written.")
        lines = stack.enter_context(Path(f"{stem}.jsonl").open("w", buffering=1))

        def frames() -> Iterator[tuple[float, Any]]:
            nonlocal more, frame
            while more and not stop:
                yield round(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 3), frame
                more, frame = capture.read()

        # Taking a camera's frames ahead would make each line late.
        results = (map if camera else in_threads)(annotated, islice(frames(), max_frames))
        number = -1
        bar = tqdm(results, total=max_frames or max(total, 0), unit="frame", disable=None)
        for number, (record, overlay) in enumerate(bar):
            print(json.dumps({"frame": number, **record}), file=lines)
            writer.write(overlay)
    done = f"{number + 1} frames -> {movie}"
    # A container's count may be an estimate.
    if not more and (camera or number + 1 < 0.9 * total):
        raise InputError(f"{source}: {'the camera stopped' if camera else 'cut short'}, at {done}")
    return done
