"""Times the pipeline beside YOLO11n-seg, in alternating blocks. Run it on an idle machine."""

import argparse
import json
import os
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from frames import voc_frames

import extract
from vision_jax.images import Rgb

HERE = Path(__file__).parent
BLOCKS = 6
REST = 0.5  # Seconds for the other side's idle threads to stop spinning.
OURS, PEER = "segment_target, 640x480 to masks", "YOLO11n-seg network, 640x480"


def time_each(function: Callable[[Rgb], object], frames: list[Rgb]) -> list[float]:
    """Seconds for each frame."""
    seconds = []
    for frame in frames:
        start = time.perf_counter()
        function(frame)
        seconds.append(time.perf_counter() - start)
    return seconds


def time_peer(peer: "subprocess.Popen[str]", width: int, height: int) -> list[float]:
    """Seconds for each of one block's runs."""
    print(width, height, 50, file=peer.stdin, flush=True)
    return json.loads(peer.stdout.readline())


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=HERE / ".venv/bin/python")
    peer_python = parser.parse_args().peer_python

    params = extract.load_params()
    frames, side = voc_frames(params), params.glance.config.size
    counts = np.array([len(extract.detect_boxes(params, frame)) for frame in frames])
    corners = np.random.default_rng(0).uniform(0, [480, 320], (100, 2))
    boxes = np.hstack([corners, corners + 160])

    def masks(frame: Rgb, **options: object) -> np.ndarray:
        return extract.segment_target(params, frame, **options).masks

    def resized(width: int, height: int) -> list[Rgb]:
        return [cv2.resize(frame, (width, height)) for frame in frames[:20]]

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([peer_python, HERE / "peer.py"], **pipes) as peer:
        small_peer = f"YOLO11n-seg network, {side}x{side}"
        cases = {
            OURS: partial(time_each, masks, frames),
            PEER: partial(time_peer, peer, 640, 480),
            small_peer: partial(time_peer, peer, side, side),
            "detect_boxes": partial(time_each, partial(extract.detect_boxes, params), frames),
            'method="evidence"': partial(time_each, partial(masks, method="evidence"), frames),
            "1920x1080 to masks": partial(time_each, masks, resized(1920, 1080)),
            "3840x2160 to masks": partial(time_each, masks, resized(3840, 2160)),
        }
        for n in (1, 10, 100):
            given = partial(masks, boxes=boxes[:n])
            cases[f"boxes= with {n}"] = partial(time_each, given, frames[: 200 // n])
        seconds = defaultdict(list)
        for block in range(1 + BLOCKS):
            for name, case in cases.items():
                time.sleep(REST)
                times = case()
                seconds[name] += times if block else []  # The first block warms up.
    for n in (1, 2, 3):
        of_n = np.array(seconds[OURS])[np.tile(counts, BLOCKS) == n]
        seconds[f"the {(counts == n).sum()} frames with {n} targets"] = of_n

    print(f"{os.cpu_count()} cores, {len(frames)} frames, {counts.mean():.2f} targets a frame")
    print(f"{'':<36}{'median ms':>10}{'95% ms':>10}")
    for name, times in seconds.items():
        print(f"{name:<36}{1e3 * np.median(times):10.1f}{1e3 * np.percentile(times, 95):10.1f}")
    for name in (PEER, small_peer):
        print(f"{name} takes {np.median(seconds[name]) / np.median(seconds[OURS]):.2f}x our time")
    print("The peer's accuracy was not measured here.")


if __name__ == "__main__":
    main()
