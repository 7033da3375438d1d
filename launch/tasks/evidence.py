"""Training the evidence network, and scoring masks from true boxes."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from jax import Array

from extract import pipeline
from extract.accurate import AnyEvidenceConfig
from extract.evidence import evidence_losses
from extract.examples import training_crop
from extract.instances import LAYOUT, Instance, labels_file, read_coco
from extract.masks import METHODS
from extract.metrics import edge_iou, mask_iou
from extract.params import Params
from glance_jax.boxes import area_xyxy
from launch import splits
from launch.config import Config
from launch.tasks.base import Request, Scorer, Task, Tree, forward
from vision_jax.errors import InputError
from vision_jax.network import Network, initial

MIN_SIDE = 16  # A smaller object is a blur in its crop, and its outline a guess.


def task(config: Config, model: AnyEvidenceConfig) -> Task:
    """Trains on the instances of `config.data`."""
    labelled = [one for folder in config.data for one in read_coco(Path(folder), "train")]
    instances = [one for one in labelled if area_xyxy(one.box) >= MIN_SIDE**2]
    if not instances:
        raise InputError(f"{', '.join(config.data)}: every object is under {MIN_SIDE} pixels.")
    held = splits.held_out([one.path for one in instances], config.validation_share)
    train = [one for one in instances if one.path not in held]
    validation = [one for one in instances if one.path in held]
    print(
        f"{len(train)} objects to train on, {len(validation)} held out, "
        f"{len(labelled) - len(instances)} left out as under {MIN_SIDE} pixels"
    )

    def loss(variables: Tree, batch: Tree, key: Array) -> tuple[dict[str, Array], Tree]:
        outputs, stats = forward(model, variables, batch, key)
        return evidence_losses(outputs, batch["mask"]), stats

    def score(network: Network[AnyEvidenceConfig]) -> tuple[dict[str, float], Network[Any]]:
        return mask_scores(network, validation, "learned"), network

    init, example = partial(initial, model), partial(training_crop, train, model)
    return Task(init, loss, len(train), example, score if validation else None, itemgetter("IoU"))


def report(params: Params, request: Request) -> str:
    """The table of mask scores on a folder's test split, for each method."""
    folder = request.folder
    instances = read_coco(folder, "val")
    lines = [f"{folder}: masks from the true boxes of {len(instances)} objects"]
    lines.append(f"{'method':<10}{'IoU':>7}{'edge IoU':>10}")
    for method in METHODS:
        scores = mask_scores(params.evidence, instances, method)
        lines.append(f"{method:<10}{scores['IoU']:7.3f}{scores['edge_IoU']:10.3f}")
    return "\n".join(lines)


SCORER = Scorer(
    report,
    can_score=lambda _, folder: labels_file(folder, "val").is_file(),
    has_test_split=lambda folder: (folder / "val").is_dir(),
    default_data=Path("data/coco"),
    layout=LAYOUT,
)


def mask_scores(
    network: Network[AnyEvidenceConfig], instances: Sequence[Instance], method: str
) -> dict[str, float]:
    """The means over objects, each scored at its photo's size."""
    found = pipeline.find_masks(network, ((one.photo(), one.box) for one in instances), method)
    scores = []
    for one, crop_mask in zip(instances, found, strict=True):
        truth = one.mask()
        mask = np.zeros_like(truth)
        crop_mask.paste(mask)
        scores.append((mask_iou(mask, truth), edge_iou(mask, truth)))
    return dict(zip(("IoU", "edge_IoU"), np.mean(scores, axis=0).tolist(), strict=True))
