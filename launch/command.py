"""What the commands share: how they start, and how they fail."""

import sys
from collections.abc import Callable

from absl import app, flags, logging

from vision_jax.errors import InputError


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
        try:
            return main(argv[1:])
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")

    app.run(guarded, flags_parser=parse)
