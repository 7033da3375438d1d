import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from extract.params import CONFIGS
from launch import loop
from launch.config import preset
from launch.tasks.base import Task
from vision_jax import weights
from vision_jax.errors import InputError
from vision_jax.network import Network

CONFIG = preset("glance_fast", ["steps=120", "checkpoint_every=40", "learning_rate=0.2"])


def line_task(score=None):
    """Fits y = 3x, beside a frozen layer that the loss does not use."""

    def init(key):
        params = {"slope": jax.random.normal(key), "trunk": {"kernel": jnp.ones((2, 2))}}
        return Network(CONFIG.model, {"params": params, "batch_stats": {"seen": 0.0}})

    def loss(variables, batch, key):
        error = variables["params"]["slope"] * batch["x"] - 3 * batch["x"]
        error += 0.01 * jax.random.normal(key, error.shape)
        seen = variables["batch_stats"]["seen"] + 1
        return {"squared": jnp.mean(error**2)}, {"batch_stats": {"seen": seen}}

    def example(index, rng):
        return {"x": np.float32(index / 50 + rng.random())}

    return Task(init, loss, 50, example, score, lambda metrics: metrics["q"])


def variables_of(run):
    return weights.load(run, CONFIGS).variables


def test_the_loop_fits_logs_and_leaves_frozen_layers_alone(tmp_path):
    loop.fit(line_task(), CONFIG, tmp_path)
    params = variables_of(tmp_path)["params"]
    assert params["slope"] == pytest.approx(3, abs=0.05)
    np.testing.assert_allclose(params["trunk"]["kernel"], 1, atol=1e-5)
    losses = EventAccumulator(str(tmp_path)).Reload().Scalars("loss/total")
    assert losses[-1].step == 120
    assert losses[-1].value < 0.01


def test_a_run_gives_its_best_weights(tmp_path):
    seen, scores = [], [1.0, 3.0, 2.0]

    def score(network):
        seen.append(float(network.variables["batch_stats"]["seen"]))
        return {"q": scores[len(seen) - 1]}, network

    loop.fit(line_task(score), CONFIG, tmp_path)
    assert seen[0] < variables_of(tmp_path)["batch_stats"]["seen"] == seen[1] < seen[2]


def test_a_run_stopped_and_resumed_ends_with_the_same_weights(tmp_path, capsys):
    def stop_at_the_second_checkpoint(network):
        if network.variables["batch_stats"]["seen"] > 50:
            raise KeyboardInterrupt
        return {"q": 0.0}, network

    loop.fit(line_task(), CONFIG, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        loop.fit(line_task(stop_at_the_second_checkpoint), CONFIG, tmp_path / "broken")
    loop.fit(line_task(), CONFIG, tmp_path / "broken")
    assert "resuming from step 40" in capsys.readouterr().out
    np.testing.assert_equal(variables_of(tmp_path / "broken"), variables_of(tmp_path / "whole"))


def test_another_config_cannot_overwrite_a_run(tmp_path):
    loop.fit(line_task(), dataclasses.replace(CONFIG, steps=1), tmp_path)
    with pytest.raises(InputError, match="seed: 0 there, 5 here"):
        loop.fit(line_task(), dataclasses.replace(CONFIG, seed=5), tmp_path)


def test_a_loss_that_turns_nan_stops_the_run_and_saves_nothing(tmp_path):
    task = dataclasses.replace(line_task(), example=lambda i, rng: {"x": np.float32("nan")})
    with pytest.raises(InputError, match=r"loss is nan at step 1\..*No checkpoint"):
        loop.fit(task, CONFIG, tmp_path)
    assert not (tmp_path / weights.RUN_WEIGHTS).exists()
