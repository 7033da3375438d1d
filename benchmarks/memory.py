"""Resident memory over 1,000 frames, and for the largest job. Each is a process of its own."""

import resource
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context

import cv2
import numpy as np
from frames import voc_frames
from timing import Rows

import extract


def peak() -> str:
    """So far, in GB. For Linux."""
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f}"


def streaming(tier: str, counts: list[int]) -> Rows:
    """Segments the frames in turn, and keeps no result."""
    params, table = extract.load_params(tier), []
    frames = voc_frames(extract.load_params())
    for number, frame in enumerate(islice(cycle(frames), max(counts)), 1):
        assert extract.segment_target(params, frame).masks.ndim == 3
        table += [[f"`{tier}`, after {number:,} frames", peak()]] * (number in counts)
    return table


def largest() -> Rows:
    """Takes the masks one at a time, and then the grasps."""
    params = extract.load_params()
    photo = cv2.resize(voc_frames(params, 1)[0], (8000, 6000))
    corners = np.random.default_rng(0).uniform(0, [6000, 4000], (100, 2))
    targets = extract.segment_target(params, photo, boxes=np.hstack([corners, corners + 2000]))
    assert all(one.masks.any() and one.grasps[0] for one in targets)
    return [["`fast`, 48 megapixels with 100 targets, one mask at a time", peak()]]


def rows() -> Rows:
    """The peak of each job."""
    jobs = [(streaming, "fast", [100, 1000]), (largest,), (streaming, "accurate", [10])]
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        return [cells for job in jobs for cells in pool.submit(*job).result()]
