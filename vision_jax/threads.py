"""Work on several cores at once. XLA, OpenCV and Pillow all let other threads run."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Any, TypeVar

# The controller sees only libraries that are loaded. Loading it later, in a thread, can deadlock
# with JAX doing so in another.
import scipy.linalg  # noqa: F401
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = max(2, min(os.cpu_count() or 1, 4))

_lock = threading.RLock()  # The collector may close a generator that holds the limit.
_limits: list[Any] = []  # The one limit, once for each thread that needs it.


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int = THREADS
) -> Iterator[Result]:
    """As `map`, and in its order. Memory grows with `threads`, and not with the items."""
    items = iter(items)
    first = list(islice(items, 1))
    with ThreadPoolExecutor(threads) as pool:
        pending = deque(pool.submit(function, item) for item in islice(items, threads))
        yield from map(function, first)  # To wake a thread for it would only add to the wait.
        for item in items:
            pending.append(pool.submit(function, item))
            yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Holds BLAS, which JAX solves with, to one thread. Idle ones spin and take cores from XLA.

    The setting is the process's, so the last to leave restores it.
    """
    with _lock:
        _limits.append(_limits[0] if _limits else _blas().limit(limits=1))
        _let_go()
    try:
        yield
    finally:
        with _lock:
            if (limit := _limits.pop()) not in _limits:
                limit.restore_original_limits()
                _let_go()


def _let_go() -> None:
    """Once a thread has set a limit, threadpoolctl ignores all others until it ends a `with`."""
    with _blas().select(user_api=[]).limit():
        pass


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
