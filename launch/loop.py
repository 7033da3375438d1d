"""The one training loop. A `Task` hands it plain functions, and it knows no task."""

import dataclasses
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import grain
import jax
import numpy as np
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import scalar
from tqdm import tqdm

from extract.params import weight_files
from launch import checkpoints, devices, runs
from launch.config import Config
from launch.signals import deferred_stop
from launch.step import State, initial_state, schedule, train_step
from launch.tasks.base import Task, Tree
from vision_jax import compiling, weights
from vision_jax.errors import InputError
from vision_jax.network import Network


def batches(task: Task, config: Config, start: int) -> grain.DatasetIterator[Tree]:
    """This host's rows of each batch from step `start` on. They depend only on seed and step."""

    def example(index: int, rng: np.random.Generator) -> Tree:
        if config.views:
            rng = np.random.default_rng([config.seed, index, int(rng.integers(config.views))])
        return task.example(index, rng if config.augment else None)

    indices = grain.MapDataset.range(task.size).seed(config.seed).shuffle().repeat()
    examples, rows = indices.random_map(example), devices.own_rows(config.batch_size)
    own = grain.MapDataset.range(start * len(rows), config.steps * len(rows)).map(
        lambda n: examples[n // len(rows) * config.batch_size + rows[n % len(rows)]]
    )
    threads = 2 if jax.default_backend() == "cpu" else min(os.cpu_count() or 2, 16)
    options = grain.ReadOptions(num_threads=threads, prefetch_buffer_size=2 * threads)
    return own.batch(len(rows)).to_iter_dataset(options).__iter__()


def compiled_step(task: Task, config: Config) -> Callable[[State, Tree], tuple[State, Tree]]:
    """`train_step` on all devices. It uses up the state that it is given."""

    def update(state: State, batch: Tree) -> tuple[State, Tree]:
        return train_step(task, config, state, devices.unpadded(batch, config.batch_size))

    tuned = compiling.options("throughput")
    return jax.jit(
        update, donate_argnums=0, out_shardings=devices.sharding(), compiler_options=tuned
    )


def fit(task: Task, config: Config, workdir: Path) -> None:
    """Trains in `workdir`, from its newest checkpoint if it has one."""
    update = compiled_step(task, config)
    with ExitStack() as stack:
        stop = stack.enter_context(deferred_stop())
        prints = np.unique(weights.fingerprints(task.photos))
        if devices.is_first():
            stack.enter_context(
                runs.claimed(workdir, config, runs.data_record(prints, task.labels))
            )
        if config.start_from:
            start_file = weight_files(config.start_from)[config.model.part]
            prints = np.union1d(prints, weights.trained_on(start_file))
        # The default generator takes ten times as long to compile, with a draw for every layer.
        network = task.init(jax.random.key(config.seed, impl="rbg"))
        state = devices.placed(jax.jit(partial(initial_state, config))(network.variables))
        saved = stack.enter_context(checkpoints.manager(workdir))
        state = checkpoints.restore(saved, state)
        if (start := int(state.step)) == config.steps:
            return
        log = stack.enter_context(_board(workdir))
        stream = stack.enter_context(closing(batches(task, config, start)))
        bar = tqdm(
            stream,
            initial=start,
            total=config.steps,
            unit="step",
            mininterval=1,
            disable=not devices.is_first(),
        )
        unchecked: dict[int, Any] = {}

        def failure(cause: str) -> InputError:
            last = saved.latest_step()
            good = f"The last good checkpoint is step {last}" if last else "No checkpoint was saved"
            return InputError(f"{cause} {good}.")

        for step, batch in enumerate(stack.enter_context(bar), start + 1):
            state, terms = update(state, devices.placed(batch, "batch"))
            due = step % config.checkpoint_every == 0 or step == config.steps
            saving, logging = due or devices.highest(len(stop)) > 0, step % config.log_every == 0
            unchecked[step] = terms["total"]
            # Reading a loss waits for its step, so the newest is left in flight where it can be.
            for done in [*unchecked][: None if saving or logging else -1]:
                if not np.isfinite(loss := float(unchecked.pop(done))):
                    raise failure(f"The loss is {loss} at step {done}. Lower learning_rate.")
                bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
            try:
                if saving or logging:
                    scalars = {f"loss/{name}": value for name, value in terms.items()}
                    log(step, scalars | {"learning_rate": schedule(config)(step)})
                if not saving:
                    continue
                if not all(
                    np.isfinite(x).all() for x in jax.tree.leaves(jax.device_get(state[:-1]))
                ):
                    raise failure(f"The weights are nan at step {step}. Lower learning_rate.")
                metrics: dict[str, float] = {}
                if due:  # To validate at a signal too would change which weights are the best.
                    metrics, state = _keep_if_best(task, network, state, workdir, prints)
                log(step, {f"validation/{name}": value for name, value in metrics.items()})
                checkpoints.save(saved, step, state)
            except OSError as error:
                raise failure(f"Could not write step {step} to {workdir}: {error}.") from error
            scores = "".join(f", {name} {value:.4g}" for name, value in metrics.items())
            tqdm.write(f"step {step} saved{scores}")
            sys.stdout.flush()
            if devices.highest(len(stop)):
                break


def _keep_if_best(
    task: Task, network: Network[Any], state: State, workdir: Path, prints: weights.Fingerprints
) -> tuple[dict[str, float], State]:
    """The first host validates the moving average, and writes it unless an earlier was better."""
    metrics: dict[str, float] = {}
    merit, best = -np.inf, float(state.best)
    if devices.is_first():
        network = dataclasses.replace(
            network, variables=jax.device_put(jax.device_get(state.average))
        )
        if task.score:
            metrics, network = task.score(network)
            merit = float(np.float32(task.merit(metrics)))
        if merit >= best or not task.score:
            weights.save(network, workdir / weights.RUN_WEIGHTS, trained_on=prints)
    return metrics, state._replace(
        best=devices.placed(np.float32(devices.highest(max(merit, best))))
    )


@contextmanager
def _board(workdir: Path) -> Iterator[Callable[[int, Tree], None]]:
    """Writes scalars for TensorBoard. `SummaryWriter`'s thread would hang on a full disk."""
    if not devices.is_first():
        yield lambda *_: None
        return
    events = EventsWriter(str(workdir / "events"))

    def log(step: int, values: Tree) -> None:
        for name, value in values.items():
            events.write_event(
                Event(wall_time=time.time(), step=step, summary=scalar(name, float(value)))
            )
        events.flush()

    try:
        yield log
    finally:
        with suppress(OSError):  # `log` has reported it.
            events.close()
