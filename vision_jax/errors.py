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


class Problems:
    """Gathers what is wrong, so that the user can mend it all at once."""

    def __init__(self) -> None:
        """Starts with none."""
        self.lines: list[str] = []

    def each(self, read: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`read` of every item that it does not refuse."""
        results = []
        for item in items:
            try:
                results.append(read(item))
            except InputError as error:
                self.lines.append(str(error))
        return results

    def check(self) -> None:
        """Raises one error that lists them all, a line each, if there are any."""
        if self.lines:
            raise InputError("\n".join(dict.fromkeys(self.lines)))


def each(read: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`read` of every item, or one error that lists all the bad ones."""
    problems = Problems()
    results = problems.each(read, items)
    problems.check()
    return results
