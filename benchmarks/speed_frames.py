"""The fast tier from an array to full-size masks, beside YOLO's networks alone."""

from functools import partial

import cv2
import numpy as np
from frames import voc_frames
from timing import Rows, interleaved, peer, ratio, row, time_each

import extract
from vision_jax.images import Rgb

BLOCKS = 6
OURS = "**`segment_target`, 640×480**"


def rows() -> Rows:
    """Each path's times, and its median over ours."""
    params = extract.load_params()
    frames, side = voc_frames(params), params.glance.config.size
    counts = np.array([len(extract.detect_boxes(params, frame)) for frame in frames])
    corners = np.random.default_rng(0).uniform(0, [480, 320], (100, 2))
    boxes = np.hstack([corners, corners + 160])

    def masks(frame: Rgb, **options: object) -> np.ndarray:
        return extract.segment_target(params, frame, **options).masks

    def resized(size: tuple[int, int]) -> list[Rgb]:
        return [cv2.resize(frame, size) for frame in frames[:20]]

    def enlarging(frame_and_masks: tuple[Rgb, np.ndarray]) -> object:
        frame, small = frame_and_masks
        cv2.resize(frame, (640, 480), interpolation=cv2.INTER_AREA)
        return [cv2.resize(mask.view(np.uint8), frame.shape[1::-1]) for mask in small]

    with peer("yolo_peer.py") as ask:
        cases = {OURS: partial(time_each, masks, frames)}
        for model, size in (("11", (640, 480)), ("11", (side, side)), ("26", (640, 480))):
            name = f"YOLO{model}n-seg network, {size[0]}×{size[1]}"
            cases[name] = partial(ask, f"yolo{model}n-seg", *size, 40)
        cases |= {
            "`detect_boxes`": partial(time_each, partial(extract.detect_boxes, params), frames),
            '`method="evidence"`': partial(time_each, partial(masks, method="evidence"), frames),
            "the first 20 frames": partial(time_each, masks, frames[:20]),
        }
        for name, size in (("1080p", (1920, 1080)), ("4K", (3840, 2160))):
            pairs = [*zip(large := resized(size), map(masks, frames[:20]), strict=True)]
            cases[f"those at {name}"] = partial(time_each, masks, large)
            cases[f"OpenCV shrinking those from {name} and enlarging their masks"] = partial(
                time_each, enlarging, pairs
            )
        for n in (1, 10, 100):
            given = partial(masks, boxes=boxes[:n])
            cases[f"`boxes=` with {n}"] = partial(time_each, given, frames[: min(200 // n, 40)])
        seconds = interleaved(cases, BLOCKS)
    ours = seconds.pop(OURS)
    by_count = {
        f"its {(counts == n).sum()} frames with {n}": ours[np.tile(counts, BLOCKS) == n]
        for n in (1, 2, 3)
    }
    table = {OURS: ours} | by_count | seconds
    further = (seconds["`boxes=` with 100"] - np.median(seconds["`boxes=` with 1"])) / 99
    table["each further one of those"] = further
    return [row(name, taken, ratio(taken, ours)) for name, taken in table.items()]
