"""A run's folder: its config, its checkpoints, its best weights and its TensorBoard events."""

import dataclasses
import hashlib
import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from launch.config import Config, flatten
from vision_jax import weights
from vision_jax.errors import InputError
from vision_jax.files import write_whole

RUNS = Path("runs")
CONFIG = "config.json"
CHECKPOINTS = "checkpoints"
FEATURES = "dinov2-features"
LOCK = "lock"
MAY_CHANGE = ("cache_gb", "steps", "checkpoint_every", "log_every", "format_version")
LIBRARIES = (
    "shadowpick",
    "jax",
    "jaxlib",
    "flax",
    "optax",
    "grain",
    "orbax-checkpoint",
    "numpy",
    "pillow",
)
# What the runs of format 1, which lack these fields, were trained with.
FORMAT_1 = {
    "start_from": "",
    "finetune": False,
    "turn_share": 0.0,
    "model.mimic": 0.0,
    "model.votes": False,
}


def data_record(prints: weights.Fingerprints, labels: str) -> dict[str, Any]:
    """What a run notes of its training data."""
    digest = hashlib.sha256(prints.tobytes() + labels.encode()).hexdigest()
    return {"photos": len(prints), "fingerprint": digest}


@contextmanager
def claimed(workdir: Path, config: Config, data: dict[str, Any]) -> Iterator[None]:
    """Locks the folder and records the run, unless it holds the work of a different one."""
    workdir.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(workdir / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another process is training in {workdir}. Choose another --workdir."
        ) from None
    with lock:
        header = {"format_version": weights.FORMAT_VERSION, "kind": config.model.kind}
        record = json.loads(json.dumps(header | dataclasses.asdict(config)))
        saved = [
            int(path.name) for path in workdir.glob(f"{CHECKPOINTS}/*") if path.name.isdecimal()
        ]
        if saved or (workdir / weights.RUN_WEIGHTS).exists():
            _check_same(workdir, record, data)
        if config.steps < max(saved, default=0):
            raise InputError(
                f"{workdir} is at step {max(saved)} already, past steps={config.steps}."
            )
        versions = {name: metadata.version(name) for name in LIBRARIES}
        record |= {
            "trained_on": data,
            "versions": {"python": platform.python_version(), **versions},
        }
        write_whole(workdir / CONFIG, json.dumps(record, indent=2).encode())
        yield


def _check_same(workdir: Path, record: dict[str, Any], data: dict[str, Any]) -> None:
    if not (workdir / CONFIG).exists():
        raise InputError(f"{workdir} holds weights but no {CONFIG}. Choose another --workdir.")
    stored = _record(workdir)
    if stored["format_version"] > weights.FORMAT_VERSION:
        raise InputError(f"{workdir} was written by a newer shadowpick. Upgrade to resume it.")
    old, new = FORMAT_1 | flatten(stored), flatten(record)
    changes = [
        f"  {name}: {old[name]!r} there, {new[name]!r} here"
        for name in old
        if name in new and old[name] != new[name] and name not in MAY_CHANGE
    ]
    if (before := stored.get("trained_on", data)) != data:
        changes.append(
            f"  its photos or labels: {before['photos']} photos there, {data['photos']} here"
        )
    if changes:
        advice = (
            f"{workdir} holds a run with another config or other data. Choose another --workdir."
        )
        raise InputError("\n".join([advice, *changes]))


def _record(run: Path) -> dict[str, Any]:
    try:
        return json.loads((run / CONFIG).read_bytes())
    except ValueError as error:
        raise InputError(f"{run / CONFIG} is damaged: {error}.") from error


def is_run(path: Path) -> bool:
    """Whether this is a run's folder."""
    return (path / CONFIG).is_file() and (path / weights.RUN_WEIGHTS).is_file()


def data_of(run: Path) -> list[Path]:
    """The folders that a run was trained on."""
    return [Path(folder) for folder in _record(run)["data"]]


def newest() -> Path:
    """The run under `runs/` that wrote weights last."""
    files = list(RUNS.glob(f"*/{weights.RUN_WEIGHTS}"))
    if not files:
        raise InputError(f"No run under {RUNS}/. Train one, or pass --params=fast.")
    return max(files, key=lambda path: path.stat().st_mtime).parent
