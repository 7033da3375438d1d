"""The one error that callers catch."""

from collections.abc import Iterable


class InputError(ValueError):
    """A photo, label, box, name or setting cannot be used. The message says which, and why."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones."""
    return InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(known)}.")
