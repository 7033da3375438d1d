"""Times a YOLO network alone in ONNX Runtime, in the peer's own environment.

Each line of input is JSON with a model, a width, a height and a count of runs. The network
is built from its YAML: its weights are random, which does not change its time.
"""

import contextlib
import functools
import json
import os
import sys
import tempfile
import time

import numpy as np
import onnxruntime


@functools.cache
def session(model: str, width: int, height: int) -> onnxruntime.InferenceSession:
    """The network exported for one input size, with default options."""
    os.environ["YOLO_OFFLINE"] = "1"
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(sys.stderr),
    ):
        from ultralytics import YOLO

        path = YOLO(f"{model}.yaml").export(format="onnx", imgsz=(height, width))
        return onnxruntime.InferenceSession(path)


def main() -> None:
    """Answers requests until the input ends."""
    for model, width, height, runs in map(json.loads, sys.stdin):
        network = session(model, width, height)
        feed = {"images": np.random.default_rng(0).random((1, 3, height, width), np.float32)}
        seconds = []
        for _ in range(runs):
            start = time.perf_counter()
            network.run(None, feed)
            seconds.append(time.perf_counter() - start)
        print(json.dumps(seconds), flush=True)


if __name__ == "__main__":
    main()
