"""A detector's evaluation: the paper's table and plots on VOC labels, and AP on COCO labels."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

import extract
from extract.instances import CocoFile, run_lengths_of
from glance_jax import coco, metrics
from glance_jax.detect import Detections, DetectorConfig
from glance_jax.labels import LabelledPhoto
from glance_jax.metrics import AP_MIN_SCORE, Matches
from launch.tasks.base import Request
from vision_jax.errors import InputError
from vision_jax.threads import in_threads

IOUS = (0.3, 0.4, 0.5, 0.6, 0.7)
FORMS = {"11-point": 11, "all-point": None}
COLUMNS = [(iou, form) for iou in (0.5, 0.4) for form in FORMS]


def voc_report(
    request: Request,
    config: DetectorConfig,
    photos: Sequence[LabelledPhoto],
    found: Sequence[Detections],
    what: str,
) -> str:
    """The table of AP by class. `what` says which photos these are."""
    matches = {iou: metrics.match(found, photos, config.classes, min_iou=iou) for iou in IOUS}
    if not (names := list(matches[0.5])):
        raise InputError(f"{request.folder} shows none of: {', '.join(config.classes)}.")
    aps = {
        (iou, form): [100 * metrics.average_precision(m, points) for m in matches[iou].values()]
        for iou in IOUS
        for form, points in FORMS.items()
    }
    coco_ap = coco.box_ap(found, photos, config.classes)
    by_class = [
        {"iou": iou, "form": form, "mAP": np.mean(ap), "AP": dict(zip(names, ap, strict=True))}
        for (iou, form), ap in aps.items()
    ]
    result = request.write_result({"photos": what, "voc": by_class, "coco": {"box": coco_ap}})
    _plot(matches, plot := request.path(".pr.png"))

    table, side = np.array([aps[column] for column in COLUMNS]).T, max(14, *map(len, names))
    pooled = metrics.pool(list(matches[0.5].values()))
    hits = pooled.hits[pooled.scores >= config.min_score]
    lines = [
        f"{request.folder}: AP on {what}, `difficult` ignored",
        " " * side + "".join(f"{f'IoU {iou}':>11}" for iou, _ in COLUMNS),
        " " * side + "".join(f"{form:>11}" for _, form in COLUMNS),
        *(
            name.ljust(side) + "".join(f"{ap:11.1f}" for ap in row)
            for name, row in zip([*names, "mAP"], [*table, table.mean(0)], strict=True)
        ),
        f"At the default score of {config.min_score}: precision "
        f"{hits.sum() / max(len(hits), 1):.2f}, recall {hits.sum() / pooled.objects:.2f}",
        *_coco_table({"box": coco_ap}),
    ]
    if unscored := {name for photo in photos for name in photo.names} - {*config.classes}:
        lines.append(f"Not scored, as the weights lack them: {', '.join(sorted(unscored))}")
    return "\n".join([*lines, f"Wrote {result} and {plot}"])


def coco_report(request: Request, params: extract.Params, labels: CocoFile) -> str:
    """Box and mask AP from photo to mask, on the classes that weights and labels share."""
    ids = coco.category_ids(params.glance.config.classes, labels.categories)
    images = request.unseen(labels.images, lambda image_id: labels.images[image_id][0])
    truths = [one for one in labels.records() if one["category_id"] in ids.values()]
    truths = [one for one in truths if labels.images[one["image_id"]][0] not in request.left_out]
    if not truths:
        raise InputError(f"{labels.path} shows none of: {', '.join(params.glance.config.classes)}.")
    options: dict[str, Any] = {"target": ids, "method": request.method, "min_score": AP_MIN_SCORE}
    found = in_threads(lambda n: extract.segment_target(params, labels.photo(n), **options), images)
    boxes, masks = [], []
    for image_id in tqdm(images, unit="photo", leave=False, disable=None):
        for one in next(found):
            score = float(one.scores[0])
            boxes.append(coco.record(image_id, ids[one.labels[0]], one.boxes[0], score=score))
            masks.append(boxes[-1] | run_lengths_of(one.masks[0]))
    aps = {
        "box": coco.coco_ap(images, truths, boxes, "bbox"),
        "mask": coco.coco_ap(images, truths, masks, "segm"),
    }
    shown = [name for name in ids if any(one["category_id"] == ids[name] for one in truths)]
    result = request.write_result({"method": request.method, "classes": shown, "coco": aps})
    return "\n".join(
        [
            f"{request.folder}: from photo to mask by {json.dumps(request.method)}, on "
            f"{len(images)} photos and the {len(shown)} classes shared with the weights",
            *_coco_table(aps),
            "Finding an object that the labels leave out counts as a mistake.",
            f"Wrote {result}",
        ]
    )


def _coco_table(aps: Mapping[str, Mapping[str, float | None]]) -> list[str]:
    rows = [("COCO's rules", *coco.STATS)] + [
        (name, *("none" if ap is None else f"{ap:.1f}" for ap in row.values()))
        for name, row in aps.items()
    ]
    return [f"{name:<14}" + "".join(f"{cell:>11}" for cell in cells) for name, *cells in rows]


def _plot(matches: Mapping[float, Mapping[str, Matches]], path: Path) -> None:
    """A panel for all classes together and one for each, with a curve for each IoU."""
    from matplotlib.figure import Figure  # Slow to import, and training does not need it.

    titles = ["all classes", *matches[0.5]]
    columns = min(len(titles), 3 if len(titles) < 10 else 7)
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(3.2 * columns, 3 * rows))
    # An automatic layout would draw it all twice.
    panels = [
        figure.add_axes(((x + 0.19) / columns, 1 - (y + 0.83) / rows, 0.76 / columns, 0.72 / rows))
        for y, x in (divmod(n, columns) for n in range(len(titles)))
    ]
    for iou, by_class in matches.items():
        curves = [metrics.pool(list(by_class.values())), *by_class.values()]
        for panel, one in zip(panels, curves, strict=True):
            panel.plot(one.recall, one.precision, label=f"IoU {iou}")
    for panel, title in zip(panels, titles, strict=True):
        panel.set(xlim=(0, 1), ylim=(0, 1.02), xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
        panel.set_title(title, y=1, parse_math=False)
    panels[0].set(xlabel="recall", ylabel="precision")
    panels[0].legend(loc="lower left")
    figure.savefig(path, dpi=90)
