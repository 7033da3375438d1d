"""Trains a preset. The same command again resumes it.

python -m launch.train --config=PRESET [--data=DIR ...] [--workdir=DIR] [--config.FIELD=VALUE ...]
"""

import ctypes
import dataclasses
import os
import platform
import shutil
from pathlib import Path

import jax
from absl import flags

from launch import command, devices, finetune, loop, runs
from launch.config import PRESETS, Config, preset
from launch.features import FeatureCache, on_frozen_trunk
from launch.parts import PARTS
from vision_jax.errors import InputError
from vision_jax.network import is_head


def train_and_evaluate(config: Config, workdir: str | os.PathLike[str]) -> None:
    """Trains the part that `config.model` describes, validating it at each checkpoint."""
    if not config.data:
        raise InputError("This preset has no data of its own. Pass --data=DIR.")
    workdir, head = Path(workdir), is_head(config.model)
    never_repeats = head and config.augment and not config.views
    host = f"-{jax.process_index()}" * (not devices.is_first())
    cache = FeatureCache(
        workdir / (runs.FEATURES + host), 0 if never_repeats else 1e9 * config.cache_gb
    )
    task = PARTS[config.model.part].task(config, config.model, cache)
    config = finetune.sized(config, task.size, task.objects) if config.finetune else config
    loop.fit(on_frozen_trunk(task, cache) if head else task, config, workdir)
    shutil.rmtree(cache.folder, ignore_errors=True)
    if task.conclude and devices.is_first():
        print(task.conclude(workdir))


def keep_freed_memory() -> None:
    """Stops glibc from unmapping XLA's scratch memory after each step.

    Faulting it in again takes a quarter of a step on a CPU. Call this before JAX starts threads.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, arena_max = -1, -4, -8  # From malloc.h.
        for option, value in ((trim_threshold, -1), (mmap_max, 0), (arena_max, 1)):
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
    if coordinator := flags.FLAGS.coordinator:
        devices.join(coordinator, flags.FLAGS.processes, flags.FLAGS.process_id)
    train_and_evaluate(config, workdir)
    print(f"Done. Score it with: python -m launch.evaluate --params={workdir}")


if __name__ == "__main__":
    flags.DEFINE_string("config", None, f"The preset: {', '.join(PRESETS)}.", required=True)
    flags.DEFINE_multi_string("data", [], "A folder to train on, in place of the preset's.")
    flags.DEFINE_string("workdir", None, "The run's folder; runs/PRESET by default.")
    flags.DEFINE_string("coordinator", None, 'For many hosts: HOST:PORT of the first, or "auto".')
    flags.DEFINE_integer("processes", None, "With --coordinator: how many hosts there are.")
    flags.DEFINE_integer("process_id", None, "With --coordinator: which this is, from 0.")
    command.run(main, known_only=True)
