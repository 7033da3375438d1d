"""Writes a run's best weights as one float16 file, which `extract.load_params` takes.

python -m launch.export RUN FILE.safetensors
"""

from pathlib import Path

import numpy as np

from extract.params import CONFIGS
from launch import command, runs
from vision_jax import weights
from vision_jax.errors import InputError


def main(args: list[str]) -> None:
    """Runs the command."""
    if len(args) != 2 or not args[1].endswith(".safetensors"):
        raise InputError("Usage: python -m launch.export RUN FILE.safetensors")
    run, path = map(Path, args)
    if path.name == weights.RUN_WEIGHTS and runs.is_run(path.parent):
        raise InputError(f"{path} holds a run's own weights. Choose another name.")
    network = weights.load(run, CONFIGS)
    path.parent.mkdir(parents=True, exist_ok=True)
    weights.save(network, path, np.float16, weights.trained_on(run))
    print(f"Wrote {path}: {network.config.part}, {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    command.run(main)
