"""Training and scoring the detector."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array

from extract import pipeline
from glance_jax import metrics
from glance_jax.examples import training_canvas
from glance_jax.labels import LAYOUT, LabelledPhoto, read_voc, split_lists
from glance_jax.loss import detection_losses
from glance_jax.model import GlanceConfig, GlanceNet
from launch import splits
from launch.config import Config
from launch.tasks.base import Request, Scorer, Task, Tree
from vision_jax.errors import InputError, unknown
from vision_jax.images import read_image
from vision_jax.mobilenet import with_pretrained_trunk
from vision_jax.weights import Network

AP_MIN_SCORE = 0.01


def task(config: Config, model: GlanceConfig) -> Task:
    """Trains on the `train` lists of `config.data`."""
    photos = [photo for folder in config.data for photo in read_voc(Path(folder), "train")]
    names = sorted({name for photo in photos for name in photo.names})
    if not names:
        raise InputError(f"{', '.join(config.data)}: the labels hold no objects.")
    if absent := [name for name in model.classes if name not in names]:
        raise unknown("class", absent[0], names)
    model = dataclasses.replace(model, classes=model.classes or tuple(names))
    held = splits.held_out([photo.path for photo in photos], config.validation_share)
    train = [photo for photo in photos if photo.path not in held]
    validation = [photo for photo in photos if photo.path in held]
    print(f"{len(train)} photos to train on, {len(validation)} held out")

    def init(key: Array) -> Network[GlanceConfig]:
        variables = jax.jit(GlanceNet(model).init)(key, np.zeros((1, 32, 32, 3), np.uint8))
        return Network(model, with_pretrained_trunk(variables))

    def loss(variables: Tree, batch: Tree, _: Array) -> tuple[dict[str, Array], Tree]:
        grid, stats = GlanceNet(model).apply(
            variables, batch["canvas"], True, mutable="batch_stats"
        )
        return detection_losses(grid, batch["boxes"], batch["classes"]), stats

    def score(network: Network[GlanceConfig]) -> tuple[dict[str, float], Network[Any]]:
        matches = list(_match(network, validation).values())
        threshold = metrics.best_threshold(metrics.pool(matches))
        mean_ap = 100 * float(np.mean([metrics.average_precision(m) for m in matches]))
        tuned = Network(dataclasses.replace(model, min_score=threshold), network.variables)
        return {"mAP": mean_ap, "min_score": threshold}, tuned

    scorable = any(
        name in model.classes and not difficult
        for photo in validation
        for name, difficult in zip(photo.names, photo.difficult, strict=True)
    )
    example = partial(training_canvas, train, model)
    return Task(init, loss, len(train), example, score if scorable else None, itemgetter("mAP"))


def report(network: Network[GlanceConfig], request: Request) -> str:
    """The table of AP by class on a folder's `val` list."""
    folder = request.folder
    photos = read_voc(folder, "val")
    matches = _match(network, photos)
    if not matches:
        raise InputError(f"{folder} shows none of: {', '.join(network.config.classes)}.")
    by_class = {name: 100 * metrics.average_precision(m) for name, m in matches.items()}
    threshold, pooled = network.config.min_score, metrics.pool(list(matches.values()))
    hits = pooled.hits[pooled.scores >= threshold]
    lines = [
        f"{folder}: 11-point AP at IoU 0.5 on {len(photos)} photos, `difficult` ignored",
        *(f"{name:<14}{ap:6.1f}" for name, ap in by_class.items()),
        f"{'mAP':<14}{np.mean(list(by_class.values())):6.1f}",
        f"At the default score of {threshold}: precision {hits.sum() / max(len(hits), 1):.2f}, "
        f"recall {hits.sum() / pooled.objects:.2f}",
    ]
    if unscored := {name for photo in photos for name in photo.names} - {*network.config.classes}:
        lines.append(f"Not scored, as the weights lack them: {', '.join(sorted(unscored))}")
    return "\n".join(lines)


def has_test_split(folder: Path) -> bool:
    """Whether the folder has a `val` list."""
    return bool(split_lists(folder, "val"))


SCORER = Scorer(report, has_test_split, has_test_split, Path("data/voc"), LAYOUT)


def _match(
    network: Network[GlanceConfig], photos: Sequence[LabelledPhoto]
) -> dict[str, metrics.Matches]:
    found = pipeline.find_boxes(network, (read_image(p.path) for p in photos), AP_MIN_SCORE)
    return metrics.match(list(found), photos, network.config.classes)
