"""The safetensors file that holds a network's config and variables."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict
from numpy.typing import DTypeLike, NDArray

from vision_jax.errors import InputError
from vision_jax.files import write_whole
from vision_jax.network import Network

Fingerprints: TypeAlias = NDArray[np.uint64]

FORMAT_VERSION = 2
TRAINED_ON = "trained_on"
NO_PHOTOS: Fingerprints = np.zeros(0, np.uint64)
RUN_WEIGHTS = "weights.safetensors"


def save(
    network: Network[Any],
    path: Path,
    dtype: DTypeLike = np.float32,
    trained_on: Fingerprints = NO_PHOTOS,
) -> None:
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
    tensors[TRAINED_ON] = trained_on
    write_whole(path, safetensors.numpy.save(tensors, {"shadowpick": json.dumps(header)}))


def load(source: Path, configs: Mapping[str, type]) -> Network[Any]:
    """Reads a weight file, or a run's, as float32. `configs` gives each kind's config class."""
    path, header, tensors = _read(source, TRAINED_ON.__ne__)
    tensors = {name: one.astype(np.float32) for name, one in tensors.items()}
    kind = header.get("kind", header["part"])  # Release 0.1 had one kind for each part.
    if header["format_version"] > FORMAT_VERSION or kind not in configs:
        raise InputError(f"{path} was written by a newer shadowpick. Upgrade to read it.")
    fields = {k: tuple(v) if isinstance(v, list) else v for k, v in header["config"].items()}
    return Network(configs[kind](**fields), unflatten_dict(tensors, sep="/"))


def part_of(source: Path) -> str:
    """The part of `params` that a weight file, or a run's, can play."""
    return _read(source, lambda _: False)[1]["part"]


def trained_on(source: Path) -> Fingerprints:
    """The photos that a weight file, or a run's, learned from. Format 1 does not say."""
    return _read(source, TRAINED_ON.__eq__)[2].get(TRAINED_ON, NO_PHOTOS)


def fingerprints(photos: Iterable[Path]) -> Fingerprints:
    """64 bits of each file's SHA-256, so that a copy under any name is known again."""
    digests = (hashlib.sha256(photo.read_bytes()).digest()[:8] for photo in photos)
    return np.frombuffer(b"".join(digests), "<u8")


def _read(
    source: Path, wanted: Callable[[str], bool]
) -> tuple[Path, dict[str, Any], dict[str, NDArray[Any]]]:
    path = source / RUN_WEIGHTS if source.is_dir() else source
    if not path.is_file():
        raise InputError(f"{path}: no such file. A run has one from its first checkpoint on.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["shadowpick"])
            return (
                path,
                header,
                {name: file.get_tensor(name) for name in filter(wanted, file.keys())},
            )
    except (safetensors.SafetensorError, KeyError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: not a shadowpick weight file, or cut short.") from error
