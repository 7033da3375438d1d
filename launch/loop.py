"""The one training loop. A `Task` hands it plain functions, and it knows no task."""

import dataclasses
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import grain
import jax
import jax.numpy as jnp
import numpy as np
import optax
import orbax.checkpoint as ocp
from jax import Array
from tensorboardX import SummaryWriter
from tqdm import tqdm

from launch import runs
from launch.config import Config
from launch.tasks.base import Task, Tree
from vision_jax import weights
from vision_jax.errors import InputError
from vision_jax.network import Network


class State(NamedTuple):
    """All that a checkpoint holds. The order of the data and the keys follow from `step`."""

    step: Array
    variables: Tree
    average: Tree
    optimiser: optax.OptState
    best: Array


def schedule(config: Config) -> optax.Schedule:
    """A linear warm-up, then a cosine down to 2% of the peak."""
    peak = config.learning_rate
    return optax.warmup_cosine_decay_schedule(
        peak / 50, peak, int(config.warmup * config.steps), config.steps, peak / 50
    )


def optimiser(config: Config) -> optax.GradientTransformation:
    """AdamW on clipped gradients, with a lower rate for the pretrained trunk."""

    def kernels(params: Tree) -> Tree:
        return jax.tree.map(lambda leaf: leaf.ndim > 1, params)

    def trunk(params: Tree) -> Tree:
        return {name: name == "trunk" for name in params}

    return optax.chain(
        optax.clip_by_global_norm(config.clip_norm) if config.clip_norm else optax.identity(),
        optax.adamw(
            schedule(config), b2=config.beta2, weight_decay=config.weight_decay, mask=kernels
        ),
        optax.masked(optax.scale(config.trunk_rate), trunk),
    )


def train_step(task: Task, config: Config, state: State, batch: Tree) -> tuple[State, Tree]:
    """One update, and the terms of its loss."""
    key = jax.random.fold_in(jax.random.key(config.seed), state.step)

    def total(params: Tree) -> tuple[Array, tuple[Tree, Tree]]:
        terms, stats = task.loss({**state.variables, "params": params}, batch, key)
        loss = jnp.stack(list(terms.values())).sum()
        return loss, ({"total": loss, **terms}, stats)

    params = state.variables["params"]
    grads, (terms, stats) = jax.grad(total, has_aux=True)(params)
    updates, moments = optimiser(config).update(grads, state.optimiser, params)
    # A frozen layer has no gradient, and weight decay alone would wear it away.
    updates = jax.tree.map(lambda update, grad: update * grad.any(), updates, grads)
    variables = {"params": optax.apply_updates(params, updates), **stats}
    rate = jnp.maximum(1 / config.average_over, 9 / (9 + state.step))  # Forgets the start quickly.
    average = optax.incremental_update(variables, state.average, rate)
    return State(state.step + 1, variables, average, moments, state.best), terms


def batches(task: Task, config: Config, start: int) -> grain.DatasetIterator[Tree]:
    """The batches from step `start` on. Each depends only on the seed and its step."""

    def example(index: int, rng: np.random.Generator) -> Tree:
        if config.views:
            rng = np.random.default_rng([config.seed, index, int(rng.integers(config.views))])
        return task.example(index, rng if config.augment else None)

    indices = grain.MapDataset.range(task.size).seed(config.seed).shuffle().repeat()
    stream = indices.random_map(example).batch(config.batch_size)[start : config.steps]
    threads = grain.ReadOptions(num_threads=2, prefetch_buffer_size=4)
    return stream.to_iter_dataset(threads).__iter__()


def fit(task: Task, config: Config, workdir: Path) -> None:
    """Trains in `workdir`, from its newest checkpoint if it has one."""
    runs.claim(workdir, config)
    # The default generator takes ten times as long to compile, with a draw for every layer.
    network = task.init(jax.random.key(config.seed, impl="rbg"))
    variables, average = (jax.tree.map(jnp.array, network.variables) for _ in range(2))
    moments = optimiser(config).init(variables["params"])
    state = State(jnp.int32(0), variables, average, moments, jnp.float32(-jnp.inf))
    update = jax.jit(partial(train_step, task, config), donate_argnums=0)

    options = ocp.CheckpointManagerOptions(max_to_keep=2, enable_async_checkpointing=False)
    with (
        ocp.CheckpointManager(workdir.resolve() / runs.CHECKPOINTS, options=options) as manager,
        SummaryWriter(str(workdir)) as board,
    ):
        if start := manager.latest_step() or 0:
            state = manager.restore(start, args=ocp.args.StandardRestore(state))
            tqdm.write(f"resuming from step {start}")
        with (
            closing(batches(task, config, start)) as stream,
            tqdm(stream, initial=start, total=config.steps, unit="step", mininterval=1) as bar,
        ):
            for step, batch in enumerate(bar, start + 1):
                # Waiting for the step before keeps one in flight, so that the bar tells the truth.
                state, terms = update(jax.block_until_ready(state), batch)
                saving = step % config.checkpoint_every == 0 or step == config.steps
                if saving or step % config.log_every == 0:
                    if not np.isfinite(loss := float(terms["total"])):
                        raise InputError(f"The loss is {loss} at step {step}. Lower learning_rate.")
                    bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
                    _log(board, "loss", terms, step)
                    board.add_scalar("learning_rate", float(schedule(config)(step)), step)
                if saving:
                    averaged = dataclasses.replace(network, variables=state.average)
                    metrics, state = _keep_if_best(task, averaged, state, workdir)
                    _log(board, "validation", metrics, step)
                    manager.save(step, args=ocp.args.StandardSave(state))
                    scores = "".join(f", {name} {value:.4g}" for name, value in metrics.items())
                    tqdm.write(f"step {step} saved{scores}")


def _keep_if_best(
    task: Task, network: Network[Any], state: State, workdir: Path
) -> tuple[dict[str, float], State]:
    metrics: dict[str, float] = {}
    if task.score:
        metrics, network = task.score(network)
        merit = jnp.float32(task.merit(metrics))
        if merit < state.best:
            return metrics, state
        state = state._replace(best=merit)
    weights.save(network, workdir / weights.RUN_WEIGHTS)
    return metrics, state


def _log(board: SummaryWriter, group: str, values: Tree, step: int) -> None:
    for name, value in values.items():
        board.add_scalar(f"{group}/{name}", float(value), step)
    board.flush()
