"""Training and scoring the detector."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from jax import Array

from extract import pipeline
from extract.instances import labels_file, read_coco_file
from extract.params import Params
from glance_jax import metrics
from glance_jax.coco import category_ids
from glance_jax.detect import Detections, DetectorConfig
from glance_jax.examples import training_canvas
from glance_jax.labels import LAYOUT, LabelledPhoto, read_voc, split_lists
from glance_jax.loss import detection_losses
from glance_jax.paper import PaperGlanceConfig, anchor_losses
from launch import splits
from launch.config import Config
from launch.tasks.base import Request, Scorer, Task, Tree, forward
from launch.tasks.glance_report import coco_report, voc_report
from vision_jax.errors import InputError, unknown
from vision_jax.images import read_image
from vision_jax.network import Network, initial


def task(config: Config, model: DetectorConfig) -> Task:
    """Trains on the training lists of `config.data`."""
    folders = [Path(folder) for folder in config.data]
    photos = [photo for f in folders for photo in _read(model, f, _splits(model, f)[0])]
    names = sorted({name for photo in photos for name in photo.names})
    if not names:
        raise InputError(f"{', '.join(config.data)}: the labels hold no objects.")
    # A few photos may lack one of the paper's classes. Any other that is absent is a slip.
    if absent := [name for name in model.classes if name not in (*names, *type(model)().classes)]:
        raise unknown("class", absent[0], names)
    model = dataclasses.replace(model, classes=model.classes or tuple(names))
    held = splits.held_out([photo.path for photo in photos], config.validation_share)
    train = [photo for photo in photos if photo.path not in held]
    validation = [photo for photo in photos if photo.path in held]
    print(f"{len(train)} photos to train on, {len(validation)} held out")
    losses: Any = anchor_losses if isinstance(model, PaperGlanceConfig) else detection_losses

    def loss(variables: Tree, batch: Tree, key: Array) -> tuple[dict[str, Array], Tree]:
        outputs, stats = forward(model, variables, batch, key)
        return losses(outputs, batch["boxes"], batch["classes"]), stats

    def score(network: Network[DetectorConfig]) -> tuple[dict[str, float], Network[Any]]:
        matches = [*metrics.match(_detect(network, validation), validation, model.classes).values()]
        threshold = metrics.best_threshold(metrics.pool(matches))
        mean_ap = 100 * float(np.mean([metrics.average_precision(m) for m in matches]))
        tuned = dataclasses.replace(network, config=dataclasses.replace(model, min_score=threshold))
        return {"mAP": mean_ap, "min_score": threshold}, tuned

    scorable = any(
        name in model.classes and not difficult
        for photo in validation
        for name, difficult in zip(photo.names, photo.difficult, strict=True)
    )
    init, example = partial(initial, model), partial(training_canvas, train, model)
    return Task(init, loss, len(train), example, score if scorable else None, itemgetter("mAP"))


def report(params: Params, request: Request) -> str:
    """The table of AP on a folder's VOC labels, or else on its COCO labels."""
    config, folder = params.glance.config, request.folder
    if not split_lists(folder, "*"):
        return coco_report(request, params, read_coco_file(folder, "val"))
    split = request.split or _splits(config, folder)[1]
    photos = _read(config, folder, split)
    chosen = " that show these classes" if isinstance(config, PaperGlanceConfig) else ""
    what = f"the {len(photos)} `{split}` photos{chosen}"
    return voc_report(request, config, photos, _detect(params.glance, photos), what)


def can_score(params: Params, folder: Path) -> bool:
    """Whether the folder has VOC lists, or COCO labels of one of the detector's classes."""
    if (lists := split_lists(folder, "*")) or not labels_file(folder, "val").is_file():
        return bool(lists)
    labels = read_coco_file(folder, "val")
    ids = category_ids(params.glance.config.classes, labels.categories).values()
    return any(one.get("category_id") in ids for one in labels.annotations)


SCORER = Scorer(
    report,
    can_score,
    has_test_split=lambda folder: bool(split_lists(folder, "val") or split_lists(folder, "test")),
    default_data=Path("data/voc"),
    layout=LAYOUT,
)


def _detect(network: Network[DetectorConfig], photos: Sequence[LabelledPhoto]) -> list[Detections]:
    images = (read_image(photo.path) for photo in photos)
    return list(pipeline.find_boxes(network, images, metrics.AP_MIN_SCORE))


def _splits(model: DetectorConfig, folder: Path) -> tuple[str, str]:
    """The lists to train and to test on. The paper's are used for its network, where they exist."""
    official = all(split_lists(folder, split) for split in ("trainval", "test"))
    paper = official and isinstance(model, PaperGlanceConfig)
    return ("trainval", "test") if paper else ("train", "val")


def _read(model: DetectorConfig, folder: Path, split: str) -> list[LabelledPhoto]:
    """A list's photos. The paper trains and tests on those alone that show its classes."""
    photos = read_voc(folder, split)
    if isinstance(model, PaperGlanceConfig) and model.classes:
        photos = [photo for photo in photos if set(photo.names) & set(model.classes)]
        if not photos:
            raise InputError(
                f"{folder}: its {split} list shows none of: {', '.join(model.classes)}."
            )
    return photos
