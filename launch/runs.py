"""A run's folder: its config, its checkpoints, its best weights and its TensorBoard events."""

import dataclasses
import json
from pathlib import Path

from launch.config import Config, flatten
from vision_jax import weights
from vision_jax.errors import InputError
from vision_jax.files import write_whole

RUNS = Path("runs")
CONFIG = "config.json"
CHECKPOINTS = "checkpoints"
FEATURES = "dinov2-features"
MAY_CHANGE = ("cache_gb", "steps", "checkpoint_every", "log_every")


def claim(workdir: Path, config: Config) -> None:
    """Records the config, unless the folder holds the work of a different one."""
    header = {"format_version": weights.FORMAT_VERSION, "kind": config.model.kind}
    text = json.dumps(header | dataclasses.asdict(config), indent=2)
    if (workdir / weights.RUN_WEIGHTS).exists():
        if not (workdir / CONFIG).exists():
            raise InputError(f"{workdir} holds weights but no {CONFIG}. Choose another --workdir.")
        old, new = flatten(json.loads((workdir / CONFIG).read_bytes())), flatten(json.loads(text))
        changes = [
            f"  {name}: {old[name]} there, {new[name]} here"
            for name in old
            if name in new and old[name] != new[name] and name not in MAY_CHANGE
        ]
        if changes:
            advice = f"{workdir} holds a run with another config. Choose another --workdir."
            raise InputError("\n".join([advice, *changes]))
    workdir.mkdir(parents=True, exist_ok=True)
    write_whole(workdir / CONFIG, text.encode())


def is_run(path: Path) -> bool:
    """Whether this is a run's folder."""
    return (path / CONFIG).is_file() and (path / weights.RUN_WEIGHTS).is_file()


def data_of(run: Path) -> list[Path]:
    """The folders that a run was trained on."""
    return [Path(folder) for folder in json.loads((run / CONFIG).read_bytes())["data"]]


def newest() -> Path:
    """The run under `runs/` that wrote weights last."""
    files = list(RUNS.glob(f"*/{weights.RUN_WEIGHTS}"))
    if not files:
        raise InputError(f"No run under {RUNS}/. Train one, or pass --params=fast.")
    return max(files, key=lambda path: path.stat().st_mtime).parent
