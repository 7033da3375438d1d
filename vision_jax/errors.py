"""The one error that callers catch."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class InputError(ValueError):
    """A photo, label, box, name or setting cannot be used. The message says which, and why."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones."""
    return InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(known)}.")


def each(read: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`read` of every item, or one error that lists all the bad ones, a line each."""
    results, problems = [], []
    for item in items:
        try:
            results.append(read(item))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    return results
