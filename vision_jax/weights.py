"""The safetensors file that holds a network's config and variables."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict
from numpy.typing import DTypeLike

from vision_jax.errors import InputError
from vision_jax.files import write_whole
from vision_jax.network import Network

FORMAT_VERSION = 1
RUN_WEIGHTS = "weights.safetensors"


def save(network: Network[Any], path: Path, dtype: DTypeLike = np.float32) -> None:
    """Writes a weight file, which replaces any old one only once it is whole."""
    leaves = flatten_dict(dict(network.variables), sep="/")
    tensors = {name: np.ascontiguousarray(leaf, dtype) for name, leaf in leaves.items()}
    if broken := [name for name, tensor in tensors.items() if not np.isfinite(tensor).all()]:
        raise InputError(f"{path} was not written: {broken[0]} is not finite in {np.dtype(dtype)}.")
    header = {
        "format_version": FORMAT_VERSION,
        "part": network.config.part,
        "kind": network.config.kind,
        "config": dataclasses.asdict(network.config),
    }
    write_whole(path, safetensors.numpy.save(tensors, {"shadowpick": json.dumps(header)}))


def load(source: Path, configs: Mapping[str, type]) -> Network[Any]:
    """Reads a weight file, or a run's, as float32. `configs` gives each kind's config class."""
    path = source / RUN_WEIGHTS if source.is_dir() else source
    if not path.is_file():
        raise InputError(f"{path}: no such file. A run has one from its first checkpoint on.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["shadowpick"])
            tensors = {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: not a shadowpick weight file, or cut short.") from error
    kind = header.get("kind", header["part"])  # Release 0.1 had one kind for each part.
    if header["format_version"] > FORMAT_VERSION or kind not in configs:
        raise InputError(f"{path} was written by a newer shadowpick. Upgrade to read it.")
    fields = {k: tuple(v) if isinstance(v, list) else v for k, v in header["config"].items()}
    return Network(configs[kind](**fields), unflatten_dict(tensors, sep="/"))
