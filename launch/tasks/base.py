"""What a task hands to the training loop, and to `launch.evaluate`."""

import dataclasses
import json
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from jax import Array

from extract.params import Params, load_parts
from launch.config import Config
from vision_jax import weights
from vision_jax.errors import InputError
from vision_jax.network import Network, initial

Tree: TypeAlias = Mapping[str, Any]
Item = TypeVar("Item")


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
        photos: The files that it trains on.
        labels: A digest of their labels, by which a resumed run knows that they have changed.
        conclude: From the finished run's folder to a last report.
        objects: For a detector, how many its photos show.
    """

    init: Callable[[Array], Network[Any]]
    loss: Callable[[Tree, Tree, Array], tuple[dict[str, Array], Tree]]
    size: int
    example: Callable[[int, np.random.Generator | None], Tree]
    score: Callable[[Network[Any]], tuple[dict[str, float], Network[Any]]] | None
    merit: Callable[[dict[str, float]], float]
    photos: Collection[Path] = ()
    labels: str = ""
    conclude: Callable[[Path], str] | None = None
    objects: int = 0


def initialiser(config: Config, model: Any) -> Callable[[Array], Network[Any]]:
    """A task's `init`, which begins from `config.start_from` if that is set."""
    if not config.start_from:
        return partial(initial, model)
    start = load_parts(config.start_from).get(model.part)
    if start is None or start.config.kind != model.kind:
        raise InputError(f"start_from: {config.start_from} holds no {model.kind!r} network.")
    return partial(initial, model, start=start)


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
        protocol: "all", or one of the scorer's own.
        method: How masks are cut for mask AP.
        split: The split of box labels to score, in place of the detector's own.
        trained_on: The photos that the weights learned from, which are not to be scored.
        left_out: Those of them that `unseen` has met.
    """

    source: str
    folder: Path
    stem: Path
    protocol: str = "all"
    method: str = "learned"
    split: str | None = None
    trained_on: frozenset[int] = frozenset()
    left_out: set[Path] = dataclasses.field(default_factory=set)

    def unseen(
        self, items: Iterable[Item], path: Callable[[Item], Path] = attrgetter("path")
    ) -> list[Item]:
        """The items whose photos the weights were not trained on."""
        items = list(items)
        if self.trained_on:
            photos = [photo for photo in {*map(path, items)} if photo.is_file()]
            prints = zip(photos, weights.fingerprints(photos).tolist(), strict=True)
            self.left_out.update(photo for photo, one in prints if one in self.trained_on)
        if not (kept := [item for item in items if path(item) not in self.left_out]):
            raise InputError(
                f"{self.source} was trained on every photo in {self.folder}. Choose other --data, "
                "or pass --keep_trained to see how well it fits them."
            )
        return kept

    def path(self, ending: str) -> Path:
        """Where to write a result file."""
        self.stem.parent.mkdir(parents=True, exist_ok=True)
        return Path(f"{self.stem}{ending}")

    def write_result(self, record: Mapping[str, Any]) -> Path:
        """Writes the figures as JSON, with what they are of."""
        whole = {"scored": self.source, "data": str(self.folder), **record}
        whole["left_out_as_trained_on"] = len(self.left_out)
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
        protocols: Those that `report` knows, besides "all".
    """

    report: Callable[[Params, Request], str]
    can_score: Callable[[Params, Path], bool]
    has_test_split: Callable[[Path], bool]
    default_data: Path
    layout: str
    protocols: tuple[str, ...] = ()
