"""Lets a loop finish its step and save before Ctrl-C or SIGTERM ends the program."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def deferred_stop() -> Iterator[list[int]]:
    """Gives a list that a signal is put in. It takes effect on leaving; a second one at once."""
    caught: list[int] = []
    main = threading.current_thread() is threading.main_thread()  # No other may set handlers.
    previous = {number: signal.getsignal(number) for number in SIGNALS if main}

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def catch(number: int, _: object) -> None:
        caught.append(number)
        restore()

    for number in previous:
        signal.signal(number, catch)
    try:
        yield caught
    finally:
        restore()
    if caught:
        signal.raise_signal(caught[0])
