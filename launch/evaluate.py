"""Scores weights on test data: by default the newest run under runs/, on its own test split.

python -m launch.evaluate [--params=fast|RUN|FILE ...] [--data=DIR ...]
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import jax
from absl import flags

from extract.params import load_parts
from launch import command, runs
from launch.tasks import evidence, glance
from vision_jax.errors import InputError

SCORERS = {"glance": glance.SCORER, "evidence": evidence.SCORER}


def evaluate(sources: Sequence[str], folders: Sequence[Path] = ()) -> Iterator[str]:
    """A table for each folder, from the part that its labels can score.

    Without folders, a run is scored on those of its own that have a test split, and any other
    weights on their task's default folder.
    """
    parts = {
        name: (network, source)
        for source in sources
        for name, network in load_parts(source).items()
    }
    jobs = [(_part_for(folder, list(parts)), folder) for folder in folders] or [
        (name, folder) for name, (_, source) in parts.items() for folder in _own_data(name, source)
    ]
    for name, folder in jobs:
        network, source = parts[name]
        yield f"{source} on {SCORERS[name].report(jax.device_put(network), folder)}"


def _part_for(folder: Path, names: list[str]) -> str:
    readable = [name for name in names if SCORERS[name].can_score(folder)]
    if not readable:
        layouts = [SCORERS[name].layout for name in names]
        raise InputError("\n".join([f"{folder}: no labels to score these weights on.", *layouts]))
    return readable[0]


def _own_data(name: str, source: str) -> list[Path]:
    if not (Path(source) / runs.CONFIG).exists():
        return [SCORERS[name].default_data]
    folders = runs.data_of(Path(source))
    tested = [folder for folder in folders if SCORERS[name].has_test_split(folder)]
    if not tested:
        raise InputError(f"No test split in {', '.join(map(str, folders))}. Pass --data=DIR.")
    return tested


def main(args: list[str]) -> None:
    """Runs the command."""
    if args:
        raise InputError(f"Unknown argument {args[0]}. Name weights with --params=.")
    sources = flags.FLAGS.params or [str(runs.newest())]
    for table in evaluate(sources, [Path(folder) for folder in flags.FLAGS.data]):
        print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    flags.DEFINE_multi_string("params", [], '"fast", a run or an exported file.')
    flags.DEFINE_multi_string("data", [], "A folder of VOC boxes or of COCO masks.")
    command.run(main)
