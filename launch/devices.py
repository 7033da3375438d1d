"""Data parallelism: the state is copied to every device of every host, and each batch is split."""

from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from vision_jax.errors import InputError


def join(coordinator: str, processes: int | None, process_id: int | None) -> None:
    """Connects this host to the others. "auto" takes all from a TPU pod, Slurm or Open MPI."""
    if coordinator == "auto":
        return jax.distributed.initialize()
    if processes is None or process_id is None or not 0 <= process_id < processes:
        raise InputError("--coordinator=HOST:PORT needs --processes=N and a --process_id below N.")
    return jax.distributed.initialize(
        coordinator,
        processes,
        process_id,
        cluster_detection_method="deactivate",
        coordinator_bind_address=coordinator,
    )


def is_first() -> bool:
    """Whether this is the host that validates, logs and writes the run's own files."""
    return jax.process_index() == 0


def highest(value: float) -> float:
    """The highest of the hosts' values. Each host must call this at the same point."""
    if jax.process_count() == 1:
        return value
    return float(multihost_utils.process_allgather(np.float32(value)).max())


def sharding(*axes: str) -> NamedSharding:
    """With "batch", rows are split over all devices. With nothing, each has a copy."""
    devices = sorted(jax.devices(), key=lambda device: device.process_index)
    return NamedSharding(Mesh(np.array(devices), "batch"), PartitionSpec(*axes))


def placed(tree: Any, *axes: str) -> Any:
    """Global arrays from this host's copy of them or, with "batch", from its rows."""
    return jax.make_array_from_process_local_data(sharding(*axes), jax.tree.map(np.array, tree))


def own_rows(batch_size: int) -> list[int]:
    """This host's rows of a batch. The last row repeats until each device has as many."""
    rows = np.arange(batch_size + -batch_size % jax.device_count()).clip(max=batch_size - 1)
    return np.split(rows, jax.process_count())[jax.process_index()].tolist()


def unpadded(batch: Any, batch_size: int) -> Any:
    """Inside `jit`, the batch without those repeats, so that any size gives one device's loss."""
    rows = jax.tree.map(lambda leaf: leaf[:batch_size], batch)
    return jax.lax.with_sharding_constraint(rows, sharding("batch"))
