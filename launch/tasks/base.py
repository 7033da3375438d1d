"""What a task hands to the training loop, and to `launch.evaluate`."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from jax import Array

from vision_jax.weights import Network

Tree: TypeAlias = Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class Task:
    """What the loop needs to train a network.

    Attributes:
        init: From a key to the initial network.
        loss: From variables, a batch and a key to the terms of the loss, and new `batch_stats`.
        size: The examples in an epoch.
        example: From an index and a generator to one augmented example; without a
            generator, to the plain one.
        score: From a network to its metrics on held-out photos, and the network with any
            threshold chosen there. None if no photos are held out.
        merit: From those metrics to the number whose highest value picks the run's weights.
    """

    init: Callable[[Array], Network[Any]]
    loss: Callable[[Tree, Tree, Array], tuple[dict[str, Array], Tree]]
    size: int
    example: Callable[[int, np.random.Generator | None], Tree]
    score: Callable[[Network[Any]], tuple[dict[str, float], Network[Any]]] | None
    merit: Callable[[dict[str, float]], float]


@dataclasses.dataclass(frozen=True)
class Request:
    """One evaluation.

    Attributes:
        source: The weights or predictions, as the user named them.
        folder: The data to score them on.
        stem: How the paths of result files begin. Its folder may not exist yet.
        protocol: "all", or "ucf" for the random subsets of CPNet's paper as well.
    """

    source: str
    folder: Path
    stem: Path
    protocol: str = "all"

    def path(self, ending: str) -> Path:
        """Where to write a result file."""
        self.stem.parent.mkdir(parents=True, exist_ok=True)
        return Path(f"{self.stem}{ending}")


@dataclasses.dataclass(frozen=True)
class Scorer:
    """What `launch.evaluate` needs to score a network.

    Attributes:
        report: From a network and a request to a table of scores. It may write files too.
        can_score: Whether a folder has labels for `report`.
        has_test_split: Whether those labels are apart from the ones that training reads there.
        default_data: The folder for weights that come without a run.
        layout: Where to get data, and how to lay it out.
    """

    report: Callable[[Network[Any], Request], str]
    can_score: Callable[[Path], bool]
    has_test_split: Callable[[Path], bool]
    default_data: Path
    layout: str
