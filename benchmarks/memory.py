"""Prints the process's resident memory over 1,000 frames, and its peak. For Linux."""

import resource
from itertools import cycle, islice

import psutil
from frames import voc_frames

import extract


def main() -> None:
    """Segments the frames in turn, and keeps no result."""
    params = extract.load_params()
    for number, frame in enumerate(islice(cycle(voc_frames(params)), 1000), 1):
        masks = extract.segment_target(params, frame).masks
        if number % 100 == 0:
            resident = psutil.Process().memory_info().rss / 1e6
            print(f"frame {number:4}: {resident:.0f} MB resident, masks {masks.shape}")
    print(f"peak: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
