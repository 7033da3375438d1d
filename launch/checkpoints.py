"""A run's two newest training states, in Orbax's format."""

import hashlib
from pathlib import Path

import jax
import orbax.checkpoint as ocp
from tqdm import tqdm

from launch import runs
from launch.step import State
from vision_jax.errors import InputError


def manager(workdir: Path) -> ocp.CheckpointManager:
    """It gives a checkpoint its name only when it is whole, and only then deletes an older one."""
    options = ocp.CheckpointManagerOptions(
        max_to_keep=2, enable_async_checkpointing=False, cleanup_tmp_directories=True
    )
    return ocp.CheckpointManager(workdir.resolve() / runs.CHECKPOINTS, options=options)


def save(checkpoints: ocp.CheckpointManager, step: int, state: State) -> None:
    """Returns once the state is on disk."""
    try:
        checkpoints.save(
            step, args=ocp.args.StandardSave(state), custom_metadata={"sha256": _digest(state)}
        )
    except ValueError as error:  # TensorStore's name for any failed write.
        raise OSError(str(error).partition("[source locations")[0]) from error


def restore(checkpoints: ocp.CheckpointManager, like: State) -> State:
    """The newest state that is whole, on `like`'s devices; or `like` itself, if there is none."""
    damaged: dict[int, Exception] = {}
    for step in sorted(checkpoints.all_steps(), reverse=True):
        try:
            state = checkpoints.restore(step, args=ocp.args.StandardRestore(like))
            expected = (checkpoints.metadata(step).custom_metadata or {}).get("sha256")
            if expected not in (None, _digest(state)):  # Format 1 has none.
                raise ValueError("its checksum is wrong")
        except Exception as error:  # Orbax raises a different type for each kind of damage.
            damaged[step] = error
            continue
        for newer in damaged:
            tqdm.write(f"the checkpoint of step {newer} is damaged, and is dropped")
            checkpoints.delete(newer)
        tqdm.write(f"resuming from step {step}")
        return state
    if damaged:
        causes = [f"  step {step}: {str(error)[:200]}" for step, error in damaged.items()]
        advice = f"No checkpoint in {checkpoints.directory} can be read. Choose another --workdir."
        raise InputError("\n".join([advice, *causes]))
    return like


def _digest(state: State) -> str:
    digest = hashlib.sha256()
    for leaf in jax.tree.leaves(jax.device_get(state)):
        digest.update(leaf.tobytes())
    return digest.hexdigest()
