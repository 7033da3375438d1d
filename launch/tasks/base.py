"""What a task hands to the training loop, and to `launch.evaluate`."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from jax import Array

from extract.params import Params
from vision_jax.network import Network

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


def forward(model: Any, variables: Tree, batch: Tree, key: Array) -> tuple[Any, Tree]:
    """A network's outputs for a batch's "image" in training, and its new `batch_stats`."""
    options = {"rngs": {"dropout": key}, "mutable": "batch_stats"}
    return model.module().apply(variables, batch["image"], True, **options)


@dataclasses.dataclass(frozen=True)
class Request:
    """One evaluation.

    Attributes:
        source: The weights or predictions, as the user named them.
        folder: The data to score them on.
        stem: How the paths of result files begin. Its folder may not exist yet.
        protocol: "all"; "ucf" for the random subsets of CPNet's paper as well; or "dim".
        method: How masks are cut for mask AP.
        split: The VOC list to score, in place of the detector's own.
    """

    source: str
    folder: Path
    stem: Path
    protocol: str = "all"
    method: str = "learned"
    split: str | None = None

    def path(self, ending: str) -> Path:
        """Where to write a result file."""
        self.stem.parent.mkdir(parents=True, exist_ok=True)
        return Path(f"{self.stem}{ending}")

    def write_result(self, record: Mapping[str, Any]) -> Path:
        """Writes the figures as JSON, with what they are of."""
        whole = {"scored": self.source, "data": str(self.folder), **record}
        (path := self.path(".json")).write_text(json.dumps(whole, indent=2) + "\n")
        return path


@dataclasses.dataclass(frozen=True)
class Scorer:
    """What `launch.evaluate` needs to score a network.

    Attributes:
        report: From params and a request to a table of scores. It may write files too.
        can_score: Whether a folder has labels that `report` can score these params on.
        has_test_split: Whether those labels are apart from the ones that training reads there.
        default_data: The folder for weights that come without a run.
        layout: Where to get data, and how to lay it out.
    """

    report: Callable[[Params, Request], str]
    can_score: Callable[[Params, Path], bool]
    has_test_split: Callable[[Path], bool]
    default_data: Path
    layout: str
