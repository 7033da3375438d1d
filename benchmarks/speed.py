"""Measures and writes the tables of docs/speed.md, or those named. Run it on an idle machine."""

import argparse

import memory
import speed_accurate
import speed_commands
import speed_frames
import speed_functions
import speed_slic
import speed_training
from timing import HERE, fill

TABLES = {
    "frames": ("From a frame to masks", speed_frames.rows),
    "functions": ("Every function", speed_functions.rows),
    "memory": ("Memory", memory.rows),
    "slic": ("Superpixels", speed_slic.rows),
    "start": ("Starting", speed_commands.start_rows),
    "commands": ("Commands", speed_commands.rows),
    "accurate": ("The accurate tier", speed_accurate.rows),
    "training": ("A training step", speed_training.rows),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=[*TABLES], help=", ".join(TABLES))
    for heading, rows in map(TABLES.__getitem__, parser.parse_args().tables):
        fill(HERE.parent / "docs/speed.md", heading, rows())
