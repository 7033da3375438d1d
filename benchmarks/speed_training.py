"""A training step in float32, beside the same networks in PyTorch."""

from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import get_context

import jax
from timing import Rows, interleaved, peer, ratio, row, time_each

from launch import devices, loop
from launch.config import preset
from launch.parts import PARTS
from launch.step import initial_state
from launch.train import keep_freed_memory

STEPS = {"glance_fast": 5, "cpnet_sbu": 1}  # In each block.
BLOCKS = 7


def pair(name: str) -> Rows:
    """Our step and the peer's, for a preset's batch."""
    keep_freed_memory()
    config = preset(name)
    task = PARTS[config.model.part].task(config, config.model, None)
    variables = task.init(jax.random.key(0, impl="rbg")).variables
    state = devices.placed(jax.jit(partial(initial_state, config))(variables))
    update = loop.compiled_step(task, config)
    with closing(loop.batches(task, config, 0)) as batches:
        batch = next(batches)

    def step(_: int) -> None:
        nonlocal state
        state, _ = jax.block_until_ready(update(state, devices.placed(batch, "batch")))

    with peer("training_peer.py") as ask:
        cases = {
            f"`{name}`": partial(time_each, step, range(STEPS[name])),
            "the same in PyTorch": partial(ask, name, batch["image"].shape, STEPS[name]),
        }
        seconds = interleaved(cases, BLOCKS)
    return [
        row(title, taken, ratio(taken, seconds[f"`{name}`"])) for title, taken in seconds.items()
    ]


def rows() -> Rows:
    """Each in a new process, set up as `launch.train` is."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        return [cells for name in STEPS for cells in pool.submit(pair, name).result()]
