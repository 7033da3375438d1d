"""Writes a run's best weights as one float16 file, which `extract.load_params` takes.

python -m launch.export RUN FILE.safetensors [--blend=RUN [--blend_share=0.5]]
"""

from pathlib import Path

import numpy as np
from absl import flags

from extract.params import CONFIGS
from launch import command, runs
from vision_jax import weights
from vision_jax.errors import InputError
from vision_jax.network import blended


def main(args: list[str], blend: str | None = None, share: float = 0.5) -> None:
    """Runs the command."""
    if len(args) != 2 or not args[1].endswith(".safetensors"):
        raise InputError("Usage: python -m launch.export RUN FILE.safetensors")
    run, path = map(Path, args)
    if path.name == weights.RUN_WEIGHTS and runs.is_run(path.parent):
        raise InputError(f"{path} holds a run's own weights. Choose another name.")
    network, prints = weights.load(run, CONFIGS), weights.trained_on(run)
    if blend:
        network = blended(network, weights.load(Path(blend), CONFIGS), share)
        prints = np.union1d(prints, weights.trained_on(Path(blend)))
    path.parent.mkdir(parents=True, exist_ok=True)
    weights.save(network, path, np.float16, prints)
    print(f"Wrote {path}: {network.config.part}, {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    flags.DEFINE_string("blend", None, "The run or file that RUN started from, to average with.")
    flags.DEFINE_float("blend_share", 0.5, "That one's share.", lower_bound=0, upper_bound=1)
    command.run(lambda args: main(args, flags.FLAGS.blend, flags.FLAGS.blend_share))
