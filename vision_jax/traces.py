"""Traced functions on disk. JAX's own cache spares a new process compiling, but not tracing.

A trace is known by the source files, so this is only for a process that changes no code in memory.
"""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import flax
import jax

from vision_jax.files import write_whole

_store: tuple[Path, bytes] | None = None


def keep_in(folder: Path, sources: Iterable[Path]) -> None:
    """From now on traces are kept in the folder, and hold until one of the sources changes."""
    global _store
    versions = f"{jax.__version__} {flax.__version__}".encode()
    _store = folder, _digest(versions, *map(Path.read_bytes, sorted(sources)))


def call(function: Callable[..., Any], name: str, *args: Any) -> Any:
    """`function(*args)`, for use inside `jit`. The name must tell all that it closes over."""
    if _store is None or jax.default_backend() != "cpu":
        return function(*args)
    folder, sources = _store
    settings = {key: os.environ[key] for key in sorted(os.environ) if key.startswith("JAX_")}
    settings.pop("JAX_COMPILATION_CACHE_DIR", None)
    shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), args)
    path = folder / f"{_digest(f'{name} {shapes} {settings}'.encode()).hex()}.trace"
    content = b""
    with suppress(OSError):
        content = path.read_bytes()
    # One digest finds both a stale file and a damaged one.
    if content[:32] != _digest(sources, trace := content[32:]):
        trace = bytes(jax.export.export(jax.jit(function))(*shapes).serialize())
        with suppress(OSError):
            write_whole(path, _digest(sources, trace) + trace)
    return jax.export.deserialize(bytearray(trace)).call(*args)


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"\0".join(parts)).digest()
