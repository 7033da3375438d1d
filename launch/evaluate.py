"""Scores weights on test data: by default the newest run under runs/, on its own test split.

python -m launch.evaluate [--params=fast|accurate|RUN|FILE ...] [--data=DIR ...] [--out=DIR]
python -m launch.evaluate --predictions=DIR [--data=DIR ...] [--protocol=ucf]
"""

import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from absl import flags

from extract.instances import has_masks
from extract.masks import METHODS
from extract.params import Params, load_params, weight_files
from launch import command, runs
from launch.parts import PARTS
from launch.tasks import shadow
from launch.tasks.base import Request, Scorer
from vision_jax import weights
from vision_jax.errors import InputError

OPTIONS = ("out", "protocol", "method", "split")
PROTOCOLS = {"ucf": "shadows", "dim": "shadows", "loose": "masks"}
SCORERS: dict[str, Scorer] = {name: module.SCORER for name, module in PARTS.items()}


def evaluate(
    sources: Sequence[str],
    folders: Sequence[Path] = (),
    *,
    keep_trained: bool = False,
    **options: Any,
) -> Iterator[str]:
    """A table for each folder, from each part that its labels can score.

    Without folders, a run is scored on those of its own that have a test split, and any other
    weights on their task's default folder. Photos that the weights were trained on are left out,
    unless `keep_trained` is set. The options are `out` and those of `Request`.
    """
    params, files = load_params(*sources), weight_files("fast", *sources)
    named = {name: source for source in sources for name in weight_files(source)}
    jobs = [
        (name, folder) for folder in folders for name in _parts_for(params, folder, [*named])
    ] or [(name, folder) for name, source in named.items() for folder in _own_data(name, source)]
    if (protocol := options.get("protocol", "all")) != "all":
        jobs = [(name, folder) for name, folder in jobs if protocol in SCORERS[name].protocols]
        if not jobs or {*folders} - {folder for _, folder in jobs}:
            raise InputError(f"--protocol={protocol} is for {PROTOCOLS[protocol]} alone.")
    for name, folder in jobs:
        request = _request(named[name], folder, **options)
        # A detector's masks, where they are scored, come from the evidence network.
        parts = [name, "evidence"] if name == "glance" and has_masks(folder, "val") else [name]
        prints = [] if keep_trained else [weights.trained_on(files[part]) for part in parts]
        trained_on = frozenset(one for some in prints for one in some.tolist())
        request = dataclasses.replace(request, trained_on=trained_on)
        table = f"{named[name]} on {SCORERS[name].report(params, request)}"
        left_out = f"\nLeft out {len(request.left_out)} photos that the weights were trained on."
        yield table + left_out * bool(request.left_out)


def evaluate_predictions(
    source: str, folders: Sequence[Path] = (), **options: Any
) -> Iterator[str]:
    """A table for each folder, from another method's folder of shadow masks."""
    for folder in folders or [shadow.SCORER.default_data]:
        yield f"{source} on {shadow.report_predictions(_request(source, folder, **options))}"


def _request(source: str, folder: Path, out: Path | None = None, **options: Any) -> Request:
    """Result files are named for all that they depend on, so that those of others are not lost."""

    def short(path: str | Path) -> str:
        parts = Path(os.path.normpath(path)).parts[-3:]
        return re.sub(r"[^\w.]+", "-", "-".join(parts)).strip("-.") or "here"

    own = Path(source) if runs.is_run(Path(source)) else Path("out")
    name = "_".join([short(source), "on", short(folder), *map(short, options.values())])
    return Request(source, folder, Path(out or own / "evaluation") / name, **options)


def _parts_for(params: Params, folder: Path, names: list[str]) -> list[str]:
    readable = [name for name in names if SCORERS[name].can_score(params, folder)]
    if not readable:
        layouts = [SCORERS[name].layout for name in names]
        raise InputError("\n".join([f"{folder}: no labels to score these weights on.", *layouts]))
    return readable


def _own_data(name: str, source: str) -> list[Path]:
    if not runs.is_run(Path(source)):
        return [SCORERS[name].default_data]
    folders = runs.data_of(Path(source))
    tested = [folder for folder in folders if SCORERS[name].has_test_split(folder)]
    if not tested and not weights.trained_on(Path(source)).size:
        raise InputError(f"No test split in {', '.join(map(str, folders))}. Pass --data=DIR.")
    return tested or folders  # Of which only the held-out photos are scored.


def main(args: list[str]) -> None:
    """Runs the command."""
    given = flags.FLAGS
    if args:
        raise InputError(f"Unknown argument {args[0]}. Name weights with --params=.")
    if given.predictions and given.params:
        raise InputError("--predictions is scored in place of weights, so --params does not apply.")
    folders = [Path(folder) for folder in given.data]
    options = {name: given[name].value for name in OPTIONS if given[name].present}
    if given.predictions:
        tables = evaluate_predictions(given.predictions, folders, **options)
    else:
        tables = evaluate(
            given.params or [str(runs.newest())],
            folders,
            keep_trained=given.keep_trained,
            **options,
        )
    for table in tables:
        print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    flags.DEFINE_multi_string("params", [], '"fast", "accurate", a run or an exported file.')
    flags.DEFINE_string("predictions", None, "Another method's folder of shadow masks, to score.")
    flags.DEFINE_multi_string("data", [], "A folder of boxes, COCO masks or shadow masks.")
    flags.DEFINE_enum(
        "protocol", "all", ["all", *PROTOCOLS], "For shadows or masks: see the manual."
    )
    flags.DEFINE_enum("method", METHODS[0], METHODS, "How masks are cut for mask AP.")
    flags.DEFINE_string("split", None, "The split of box labels to score, such as test.")
    flags.DEFINE_bool(
        "keep_trained", False, "Score the photos that the weights were trained on too."
    )
    flags.DEFINE_string("out", None, "Where to write; RUN/evaluation or out/evaluation by default.")
    command.run(main)
