"""Training and scoring the detector."""

import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from jax import Array

from extract import pipeline
from extract.instances import has_masks, read_coco_file
from extract.params import Params, load_params
from glance_jax import metrics
from glance_jax.coco import category_ids
from glance_jax.detect import Detections, DetectorConfig
from glance_jax.examples import training_canvas
from glance_jax.labels import LAYOUT, LabelledPhoto, Labels, holds_labels, read_labels
from glance_jax.labels.voc import split_lists
from glance_jax.loss import detection_losses, voting_losses
from glance_jax.mimic import mimic_loss
from glance_jax.paper import PaperGlanceConfig, anchor_losses
from launch import finetune, splits
from launch.config import Config
from launch.features import FeatureCache
from launch.tasks.base import Request, Scorer, Task, Tree, forward, initialiser
from launch.tasks.glance_report import coco_report, voc_report
from vision_jax.affine import Pyramid
from vision_jax.errors import InputError, each, unknown
from vision_jax.images import Rgb, read_image, read_reduced
from vision_jax.network import Network

CACHED_PHOTOS = 256


def task(config: Config, model: DetectorConfig, cache: FeatureCache) -> Task:
    """Trains on the training splits of `config.data`."""
    sets = each(read_labels, map(Path, config.data))
    for note in (note for labels in sets for note in labels.notes):
        print(note)
    photos = [photo for labels in sets for photo in _read(model, labels, _splits(model, labels)[0])]
    names = sorted({name for photo in photos for name in photo.names})
    if not names:
        raise InputError(f"{', '.join(config.data)}: the labels hold no objects.")
    # A few photos may lack one of the paper's classes. Any other that is absent is a slip.
    if absent := [name for name in model.classes if name not in (*names, *type(model)().classes)]:
        raise unknown("class", absent[0], names)
    model = dataclasses.replace(model, classes=model.classes or tuple(names))
    read = lru_cache(CACHED_PHOTOS)(partial(read_reduced, side=2 * model.size))
    train, validation, test = _divided(config, sets, photos, lambda path: read(path)[0])
    print(f"{len(train)} photos to train on, {len(validation)} held out")
    print(f"{len(model.classes)} classes: {', '.join(model.classes)}")
    mimic = getattr(model, "mimic", 0)

    def loss(variables: Tree, batch: Tree, key: Array) -> tuple[dict[str, Array], Tree]:
        outputs, stats = forward(model, variables, batch, key)
        terms = _losses(model)(outputs, batch["boxes"], batch["classes"])
        if mimic:
            terms["mimic"] = mimic * mimic_loss(outputs.features, batch["features"])
        return terms, stats

    def score(network: Network[DetectorConfig]) -> tuple[dict[str, float], Network[Any]]:
        matches = [*metrics.match(_detect(network, validation), validation, model.classes).values()]
        threshold = metrics.best_threshold(metrics.pool(matches))
        mean_ap = 100 * float(np.mean([metrics.average_precision(m) for m in matches]))
        tuned = dataclasses.replace(network, config=dataclasses.replace(model, min_score=threshold))
        return {"mAP": mean_ap, "min_score": threshold}, tuned

    def scorable(photos: Sequence[LabelledPhoto]) -> bool:
        objects = (pair for one in photos for pair in zip(one.names, one.difficult, strict=True))
        return any(name in model.classes and not difficult for name, difficult in objects)

    def conclude(run: Path) -> str:
        shown, what = (test, "`test`") if scorable(test) else (validation, "validation")
        if not scorable(shown):
            return "No labelled photo was held out, so there is no AP to report."
        params, stem = load_params(run), run / "evaluation" / "final"
        request, found = Request(str(run), sets[0].source, stem), _detect(params.glance, shown)
        table = voc_report(
            request, params.glance.config, shown, found, f"the {len(shown)} {what} photos"
        )
        finetune.write_sheet(params, shown, sheet := request.path(".predictions.jpg"))
        return f"{table}\nWrote {sheet}"

    options: dict[str, Any] = {
        "read": read,
        "turn_share": config.turn_share,
        "teacher": cache.see if mimic else None,
    }
    labels = repr([(photo.names, photo.boxes.round(1).tolist()) for photo in train])
    return Task(
        initialiser(config, model),
        loss,
        len(train),
        partial(training_canvas, train, model, **options),
        score if scorable(validation) else None,
        # A few photos would choose a checkpoint by chance, so fine-tuning keeps its last one.
        (lambda _: 0.0) if config.finetune else itemgetter("mAP"),
        {photo.path for photo in train},
        hashlib.sha256(labels.encode()).hexdigest(),
        conclude if config.finetune else None,
        sum(len(photo.names) for photo in train),
    )


def report(params: Params, request: Request) -> str:
    """The table of AP from photo to mask on a folder's COCO masks, or else of AP on its boxes."""
    config, folder = params.glance.config, request.folder
    if not request.split and not split_lists(folder) and has_masks(folder, "val"):
        return coco_report(request, params, read_coco_file(folder, "val"))
    labels = read_labels(folder)
    split = request.split or _splits(config, labels)[1]
    photos = request.unseen(_read(config, labels, split))
    chosen = " that show these classes" if isinstance(config, PaperGlanceConfig) else ""
    what = f"the {len(photos)} {f'`{split}` ' * (len(labels.readers) > 1)}photos{chosen}"
    table = voc_report(request, config, photos, _detect(params.glance, photos), what)
    return "\n".join([table, *labels.notes])


def can_score(params: Params, folder: Path) -> bool:
    """Whether the folder has box labels, or COCO masks of one of the detector's classes."""
    if split_lists(folder) or not has_masks(folder, "val"):
        return holds_labels(folder)
    labels = read_coco_file(folder, "val")
    ids = category_ids(params.glance.config.classes, labels.categories).values()
    return any(one.get("category_id") in ids for one in labels.annotations)


SCORER = Scorer(
    report,
    can_score,
    has_test_split=lambda folder: bool(read_labels(folder).readers.keys() & {"val", "test"}),
    default_data=Path("data/voc"),
    layout=LAYOUT,
)


def _losses(model: DetectorConfig) -> Callable[..., dict[str, Array]]:
    if isinstance(model, PaperGlanceConfig):
        return anchor_losses
    return voting_losses if getattr(model, "votes", False) else detection_losses


def _divided(
    config: Config, sets: Sequence[Labels], photos: list[LabelledPhoto], read: Callable[[Path], Rgb]
) -> tuple[list[LabelledPhoto], list[LabelledPhoto], list[LabelledPhoto]]:
    """The photos to train on, to validate on and, for fine-tuning, to report on at the end."""
    paths = [photo.path for photo in photos]
    if not config.finetune:
        held = splits.held_out(paths, config.validation_share)
        return [p for p in photos if p.path not in held], [p for p in photos if p.path in held], []
    validation, test = (
        [photo for labels in sets if split in labels for photo in labels[split]]
        for split in ("val", "test")
    )
    each(lambda photo: read(photo.path).shape, [*validation, *test, *photos])
    held = set() if validation else splits.held_out_shots(paths, config.validation_share, read)
    learned = {name for photo in photos if photo.path not in held for name in photo.names}
    held -= {photo.path for photo in photos if {*photo.names} - learned}
    validation += [photo for photo in photos if photo.path in held]
    return [photo for photo in photos if photo.path not in held], validation, test


def _detect(network: Network[DetectorConfig], photos: Sequence[LabelledPhoto]) -> list[Detections]:
    images = (Pyramid(read_image(photo.path)) for photo in photos)
    return list(pipeline.find_boxes(network, images, metrics.AP_MIN_SCORE))


def _splits(model: DetectorConfig, labels: Labels) -> tuple[str, str]:
    """The splits to train and to test on. The paper's network gets its own, where they exist."""
    if isinstance(model, PaperGlanceConfig) and "trainval" in labels and "test" in labels:
        return "trainval", "test"
    order = ("val", "test") if split_lists(labels.source) else ("test", "val")
    return "train", next((split for split in order if split in labels), "train")


def _read(model: DetectorConfig, labels: Labels, split: str) -> list[LabelledPhoto]:
    """A split's photos. The paper trains and tests on those alone that show its classes."""
    photos = labels[split]
    if isinstance(model, PaperGlanceConfig) and model.classes:
        photos = [photo for photo in photos if set(photo.names) & set(model.classes)]
        if not photos:
            raise InputError(
                f"{labels.source}: its {split} list shows none of: {', '.join(model.classes)}."
            )
    return photos
