"""Trains a preset. The same command again resumes it.

python -m launch.train --config=PRESET [--data=DIR ...] [--workdir=DIR] [--config.FIELD=VALUE ...]
"""

import ctypes
import dataclasses
import platform
import shutil
from pathlib import Path

from absl import flags

from launch import command, loop, runs
from launch.config import PRESETS, Config, preset
from launch.features import on_frozen_trunk
from launch.parts import PARTS
from vision_jax.errors import InputError
from vision_jax.network import is_head


def train_and_evaluate(config: Config, workdir: Path) -> None:
    """Trains the part that `config.model` describes, validating it at each checkpoint."""
    task, cache = PARTS[config.model.part].task(config, config.model), workdir / runs.FEATURES
    if is_head(config.model):
        repeats = config.views or not config.augment
        task = on_frozen_trunk(task, cache, 1e9 * config.cache_gb if repeats else 0)
    loop.fit(task, config, workdir)
    shutil.rmtree(cache, ignore_errors=True)


def keep_freed_memory() -> None:
    """Stops glibc from unmapping XLA's scratch memory after each step.

    Faulting it in again takes a quarter of a step on a CPU. Call this before JAX starts threads.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8  # From malloc.h.
        for option, value in ((trim_threshold, 2**31 - 1), (mmap_max, 0), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(option, value)


def main(args: list[str]) -> None:
    """Runs the command."""
    if strays := [arg for arg in args if not (arg.startswith("--config.") and "=" in arg)]:
        raise InputError(f"Unknown argument {strays[0]}. Fields are set as --config.FIELD=VALUE.")
    name, data, workdir = flags.FLAGS.config, flags.FLAGS.data, flags.FLAGS.workdir
    config = preset(name, [arg.removeprefix("--config.") for arg in args])
    config = dataclasses.replace(config, data=tuple(str(Path(d)) for d in data or config.data))
    workdir = Path(workdir or runs.RUNS / name)
    keep_freed_memory()
    train_and_evaluate(config, workdir)
    print(f"Done. Score it with: python -m launch.evaluate --params={workdir}")


if __name__ == "__main__":
    flags.DEFINE_string("config", None, f"The preset: {', '.join(PRESETS)}.", required=True)
    flags.DEFINE_multi_string("data", [], "A folder to train on, in place of the preset's.")
    flags.DEFINE_string("workdir", None, "The run's folder; runs/PRESET by default.")
    command.run(main, known_only=True)
