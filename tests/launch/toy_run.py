"""Trains a toy with batch norm, dropout and validation: toy_run.py WORKDIR [FIELD=VALUE ...]."""

import os
import sys
from pathlib import Path

import flax.linen as nn
import jax
import numpy as np

from launch import command, devices, loop
from launch.config import preset
from launch.tasks.base import Task
from vision_jax.layers import ConvNorm
from vision_jax.network import Network


class Toy(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = nn.Dropout(0.2, deterministic=False)(ConvNorm(4)(x, True))
        return ConvNorm(4, 3, depthwise=True)(x, True).sum(-1)


def fit(workdir, settings):
    config = preset("glance_fast", ["learning_rate=0.02", "log_every=1", *settings])

    def init(key):
        return Network(config.model, jax.jit(Toy().init)(key, np.zeros((1, 6, 6, 3))))

    def loss(variables, batch, key):
        y, stats = Toy().apply(variables, batch["x"], rngs={"dropout": key}, mutable="batch_stats")
        return {"squared": ((y - batch["x"][..., 0]) ** 2).mean()}, stats

    def score(network):  # It goes up and down, so that the best is not the last.
        return {"q": np.sin(500 * jax.tree.leaves(network.variables)[0].sum().item())}, network

    def example(index, rng):
        return {"x": np.float32(index / 20 + rng.normal(size=(6, 6, 3)))}

    loop.fit(Task(init, loss, 50, example, score, lambda metrics: metrics["q"]), config, workdir)


def main(args):
    if port := os.environ.get("TOY_PORT"):
        devices.join(f"127.0.0.1:{port}", 2, int(os.environ["TOY_PROCESS"]))
    fit(Path(args[0]), args[1:])
    print(f"{jax.device_count()} devices", file=sys.stderr)


if __name__ == "__main__":
    command.run(main)
