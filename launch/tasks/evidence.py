"""Training the evidence network, and scoring masks from true boxes."""

from collections.abc import Sequence
from functools import partial
from itertools import tee
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from jax import Array

from extract import pipeline
from extract.accurate import AnyEvidenceConfig
from extract.evidence import evidence_losses
from extract.examples import loosened, training_crop
from extract.instances import LAYOUT, Instance, has_masks, read_coco
from extract.masks import METHODS
from extract.metrics import edge_iou, mask_iou
from extract.params import Params
from glance_jax.boxes import area_xyxy
from launch import splits
from launch.config import Config
from launch.features import FeatureCache
from launch.tasks.base import Request, Scorer, Task, Tree, forward, initialiser
from vision_jax.affine import Pyramid
from vision_jax.errors import InputError
from vision_jax.network import Network

MIN_SIDE = 16  # A smaller object is a blur in its crop, and its outline a guess.


def task(config: Config, model: AnyEvidenceConfig, cache: FeatureCache) -> Task:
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
        return mask_scores(network, validation, ["learned"], loose=False)[0], network

    init, example = initialiser(config, model), partial(training_crop, train, model)
    choice = score if validation else None, itemgetter("IoU")
    return Task(init, loss, len(train), example, *choice, {one.path for one in train})


def report(params: Params, request: Request) -> str:
    """The table of mask scores on a folder's test split, for each method."""
    folder = request.folder
    instances = request.unseen(read_coco(folder, "val"))
    loose = request.protocol == "loose"
    kind = "loosened" if loose else "true"
    lines = [f"{folder}: masks from the {kind} boxes of {len(instances)} objects"]
    lines.append(f"{'method':<10}{'IoU':>7}{'edge IoU':>10}")
    rows = mask_scores(params.evidence, instances, METHODS, loose=loose)
    for method, scores in zip(METHODS, rows, strict=True):
        lines.append(f"{method:<10}{scores['IoU']:7.3f}{scores['edge_IoU']:10.3f}")
    return "\n".join(lines)


SCORER = Scorer(
    report,
    can_score=lambda _, folder: has_masks(folder, "val"),
    has_test_split=lambda folder: (folder / "val").is_dir(),
    default_data=Path("data/coco"),
    layout=LAYOUT,
    protocols=("loose",),
)


def mask_scores(
    network: Network[AnyEvidenceConfig],
    instances: Sequence[Instance],
    methods: Sequence[str],
    *,
    loose: bool,
) -> list[dict[str, float]]:
    """Each method's means over objects, scored at the photo's size, from true or `loose` boxes."""
    rng = np.random.default_rng(0)
    boxed = (
        pipeline.Boxed(Pyramid(one.photo()), loosened(rng, one.box) if loose else one.box)
        for one in instances
    )
    found = map(partial(pipeline.find_masks, network), tee(boxed, len(methods)), methods)
    scores = []
    for one, *crop_masks in zip(instances, *found, strict=True):
        truth = one.mask()
        for crop_mask in crop_masks:
            mask = np.zeros_like(truth)
            window, inside = crop_mask.enlarged(mask.shape)
            mask[window] = inside
            scores.append((mask_iou(mask, truth), edge_iou(mask, truth)))
    means = np.reshape(scores, (-1, len(methods), 2)).mean(0).tolist()
    return [{"IoU": iou, "edge_IoU": edge} for iou, edge in means]
