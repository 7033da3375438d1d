"""What the benchmarks share: peers in their own environments, alternating blocks, and tables."""

import json
import re
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

Ask = Callable[..., Any]
Case = Callable[[], list[float]]
Rows = list[list[str]]

HERE = Path(__file__).parent
REST = 0.3  # Seconds for the other side's idle threads to stop spinning.


@contextmanager
def peer(script: str) -> Iterator[Ask]:
    """Runs a script in the `.venv` beside it. It answers each line of JSON with one."""
    path = HERE / script
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([path.with_name(".venv") / "bin/python", path], **pipes) as process:

        def ask(*request: Any) -> Any:
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


def time_each(function: Callable[[Any], object], inputs: Iterable[Any]) -> list[float]:
    """Seconds for each input."""
    seconds = []
    for one in inputs:
        start = time.perf_counter()
        function(one)
        seconds.append(time.perf_counter() - start)
    return seconds


def interleaved(cases: Mapping[str, Case], blocks: int) -> dict[str, np.ndarray]:
    """Each case's seconds. They take turns, in one block that warms up and so many that count."""
    seconds: dict[str, list[list[float]]] = {name: [] for name in cases}
    for _ in range(1 + blocks):
        for name, case in cases.items():
            time.sleep(REST)
            seconds[name].append(case())
    return {name: np.concatenate(taken[1:]) for name, taken in seconds.items()}


def row(name: str, seconds: Sequence[float], *more: str) -> list[str]:
    """A name, its median and 95th percentile in milliseconds, and any further cells."""
    return [name, *(f"{1e3 * one:,.1f}" for one in np.percentile(seconds, [50, 95])), *more]


def ratio(seconds: Sequence[float], base: Sequence[float]) -> str:
    """One median over another."""
    return f"{np.median(seconds) / np.median(base):.2f}"


def fill(page: Path, heading: str, rows: Rows) -> None:
    """Prints the rows, and makes them the body of the first table under a heading of the page."""
    body = "".join(f"| {' | '.join(cells)} |\n" for cells in rows)
    print(f"{heading}\n{body}", flush=True)
    pattern = rf"(## {heading}\n(?s:.*?)\|---\|\n)(\|.*\n)*"
    page.write_text(re.sub(pattern, lambda match: match[1] + body, page.read_text(), count=1))
