"""Times the accurate tier beside DETR followed by SAM 2.1. Run it on an idle machine."""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from frames import voc_frames
from PIL import Image
from speed import REST, time_each

import extract

HERE = Path(__file__).parent
BLOCKS, REPEATS = 3, 5


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=HERE / ".venv/bin/python")
    peer_python = parser.parse_args().peer_python

    params = extract.load_params("accurate")
    frames = voc_frames(extract.load_params())
    frame = next(one for one in frames if len(extract.detect_boxes(params, one)) == 3)
    ours = {
        "segment_target, three targets": lambda rgb: extract.segment_target(params, rgb).masks,
        "detect_boxes": lambda rgb: extract.detect_boxes(params, rgb),
        "detect_shadows": lambda rgb: extract.detect_shadows(params, rgb),
    }
    seconds: dict[str, list[float]] = {name: [] for name in (*ours, "DETR-R50", "SAM 2.1 tiny")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.NamedTemporaryFile(suffix=".png") as file,
        subprocess.Popen([peer_python, HERE / "accurate_peer.py"], **pipes) as peer,
    ):
        Image.fromarray(frame).save(file.name)
        for block in range(1 + BLOCKS):
            print(file.name, file=peer.stdin, flush=True)
            taken = [[float(word)] for word in peer.stdout.readline().split()]
            time.sleep(REST)
            taken = [time_each(function, [frame] * REPEATS) for function in ours.values()] + taken
            for name, times in zip(seconds, taken, strict=True):
                seconds[name] += times if block else []  # The first block warms up.

    medians = {name: np.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        print(f"{name:<32}{1e3 * median:8.0f} ms")
    first, *_, detr, sam = medians.values()
    print(f"The peers take {(detr + sam) / first:.1f}x our time")
    print(f"Our peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main()
