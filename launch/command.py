"""What the commands share: how they start, and how they fail."""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import cv2
import jax
import platformdirs
from absl import app, flags, logging

from vision_jax import traces
from vision_jax.errors import InputError

CACHE_BYTES = 10**9
TRACED = ("vision_jax", "cpnet_jax", "glance_jax", "extract")


def keep_compiled_code() -> Path:
    """Turns JAX's compilation cache on, and gives its folder. A read-only one is still read."""
    given = os.environ.get("JAX_COMPILATION_CACHE_DIR")
    folder = Path(given or platformdirs.user_cache_dir("shadowpick"))
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not given:
            _trim(folder)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
    return folder


def _trim(folder: Path) -> None:
    """With JAX's own limit, nothing is written once another program has added an entry."""
    room = CACHE_BYTES
    for entry in sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime):
        if entry.name.endswith(("-cache", ".trace")) and (room := room - entry.stat().st_size) < 0:
            os.unlink(entry)


def run(main: Callable[[list[str]], int | None], *, known_only: bool = False) -> None:
    """Calls `main` with the arguments that are not flags, and exits with its status.

    Bad input ends in its message and status 1, with no traceback. With `known_only`, flags that
    nothing defines reach `main` too.
    """

    def parse(argv: list[str]) -> list[str]:
        try:
            return flags.FLAGS(argv, known_only=known_only)
        except flags.Error as error:
            sys.exit(f"error: {error}\nPass --help to see the flags.")

    def guarded(argv: list[str]) -> int | None:
        logging.set_verbosity(logging.WARNING)  # Orbax narrates every step.
        root = Path(__file__).parents[1]
        sources = [path for name in TRACED for path in (root / name).rglob("*.py")]
        traces.keep_in(keep_compiled_code(), sources)
        cv2.setNumThreads(0)  # Our own threads fill the cores.
        gc.freeze()  # Or else tracing has the collector walk every imported module, many times.
        try:
            return main(argv[1:])
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")
        except KeyboardInterrupt:
            return 128 + signal.SIGINT

    app.run(guarded, flags_parser=parse)
