"""Scores weights on test data: by default the newest run under runs/, on its own test split.

python -m launch.evaluate [--params=fast|RUN|FILE ...] [--data=DIR ...] [--out=DIR]
python -m launch.evaluate --predictions=DIR [--data=DIR ...] [--protocol=ucf]
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import jax
from absl import flags

from extract.params import load_parts
from launch import command, runs
from launch.parts import PARTS
from launch.tasks import shadow
from launch.tasks.base import Request, Scorer
from vision_jax.errors import InputError

SCORERS: dict[str, Scorer] = {name: module.SCORER for name, module in PARTS.items()}


def evaluate(
    sources: Sequence[str],
    folders: Sequence[Path] = (),
    *,
    out: Path | None = None,
    protocol: str = "all",
) -> Iterator[str]:
    """A table for each folder, from the part that its labels can score.

    Without folders, a run is scored on those of its own that have a test split, and any other
    weights on their task's default folder.
    """
    parts = {
        name: (jax.device_put(network), source)
        for source in sources
        for name, network in load_parts(source).items()
    }
    jobs = [(_part_for(folder, list(parts)), folder) for folder in folders] or [
        (name, folder) for name, (_, source) in parts.items() for folder in _own_data(name, source)
    ]
    if protocol != "all" and any(name != "shadow" for name, _ in jobs):
        raise InputError(f"--protocol={protocol} is for shadows alone.")
    for name, folder in jobs:
        network, source = parts[name]
        request = _request(source, folder, out, protocol)
        yield f"{source} on {SCORERS[name].report(network, request)}"


def evaluate_predictions(
    source: str, folders: Sequence[Path] = (), *, out: Path | None = None, protocol: str = "all"
) -> Iterator[str]:
    """A table for each folder, from another method's folder of shadow masks."""
    for folder in folders or [shadow.SCORER.default_data]:
        yield f"{source} on {shadow.report_predictions(_request(source, folder, out, protocol))}"


def _request(source: str, folder: Path, out: Path | None, protocol: str) -> Request:
    """Result files are named for both of their sides, so that those of others are not lost."""

    def short(path: str | Path) -> str:
        parts = Path(os.path.normpath(path)).parts[-3:]
        return re.sub(r"[^\w.]+", "-", "-".join(parts)).strip("-.") or "here"

    own = Path(source) if runs.is_run(Path(source)) else Path("out")
    name = f"{short(source)}_on_{short(folder)}{'' if protocol == 'all' else f'_{protocol}'}"
    return Request(source, folder, (out or own / "evaluation") / name, protocol)


def _part_for(folder: Path, names: list[str]) -> str:
    readable = [name for name in names if SCORERS[name].can_score(folder)]
    if not readable:
        layouts = [SCORERS[name].layout for name in names]
        raise InputError("\n".join([f"{folder}: no labels to score these weights on.", *layouts]))
    return readable[0]


def _own_data(name: str, source: str) -> list[Path]:
    if not runs.is_run(Path(source)):
        return [SCORERS[name].default_data]
    folders = runs.data_of(Path(source))
    tested = [folder for folder in folders if SCORERS[name].has_test_split(folder)]
    if not tested:
        raise InputError(f"No test split in {', '.join(map(str, folders))}. Pass --data=DIR.")
    return tested


def main(args: list[str]) -> None:
    """Runs the command."""
    given = flags.FLAGS
    if args:
        raise InputError(f"Unknown argument {args[0]}. Name weights with --params=.")
    if given.predictions and given.params:
        raise InputError("--predictions is scored in place of weights, so --params does not apply.")
    folders, out = [Path(folder) for folder in given.data], given.out and Path(given.out)
    if given.predictions:
        tables = evaluate_predictions(given.predictions, folders, out=out, protocol=given.protocol)
    else:
        sources = given.params or [str(runs.newest())]
        tables = evaluate(sources, folders, out=out, protocol=given.protocol)
    for table in tables:
        print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    flags.DEFINE_multi_string("params", [], '"fast", a run or an exported file.')
    flags.DEFINE_string("predictions", None, "Another method's folder of shadow masks, to score.")
    flags.DEFINE_multi_string("data", [], "A folder of VOC boxes, COCO masks or shadow masks.")
    flags.DEFINE_enum("protocol", "all", ["all", "ucf"], "ucf adds five subsets of 120 photos.")
    flags.DEFINE_string("out", None, "Where to write; RUN/evaluation or out/evaluation by default.")
    command.run(main)
