"""COCO's box and mask AP, computed by pycocotools."""

import contextlib
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from glance_jax.detect import Detections
from glance_jax.labels import LabelledPhoto

STATS = ("AP", "AP50", "AP75", "AP_small", "AP_medium", "AP_large")
COCO_NAMES = {
    "aeroplane": "airplane",
    "diningtable": "dining table",
    "motorbike": "motorcycle",
    "pottedplant": "potted plant",
    "sofa": "couch",
    "tvmonitor": "tv",
}


def category_ids(classes: Sequence[str], categories: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The id of each class that is among a file's categories, by its own name or by COCO's."""
    ids = {str(category["name"]).strip(): category["id"] for category in categories}
    found = {name: ids.get(name, ids.get(COCO_NAMES.get(name, name))) for name in classes}
    return {name: one for name, one in found.items() if one is not None}


def record(image_id: Any, category_id: Any, xyxy: Any, **more: Any) -> dict[str, Any]:
    """An object or a detection, as COCO's files hold it."""
    x0, y0, x1, y1 = map(float, xyxy)
    bbox = [x0, y0, x1 - x0, y1 - y0]
    ids = {"image_id": image_id, "category_id": category_id}
    return ids | {"bbox": bbox, "area": bbox[2] * bbox[3], "iscrowd": 0} | more


def coco_ap(
    image_ids: Sequence[Any],
    truths: Sequence[dict[str, Any]],
    found: Sequence[dict[str, Any]],
    kind: str,
) -> dict[str, float | None]:
    """`STATS` in percent, over the categories of `truths`. None for a size that has no object.

    `kind` is "bbox", or "segm" for records whose "segmentation" is a compressed RLE.
    """

    def indexed(records: Sequence[dict[str, Any]]) -> COCO:
        coco = COCO()
        coco.dataset = {
            "images": [{"id": one, "height": 0, "width": 0} for one in image_ids],
            "categories": [{"id": one} for one in {truth["category_id"] for truth in truths}],
            # pycocotools takes a match with the id 0 for no match.
            "annotations": [one | {"id": number} for number, one in enumerate(records, 1)],
        }
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):
        scorer = COCOeval(indexed(truths), indexed(found), kind)
        scorer.evaluate()
        scorer.accumulate()
        scorer.summarize()
    stats = zip(STATS, scorer.stats.tolist(), strict=False)
    return {name: 100 * value if value >= 0 else None for name, value in stats}


def box_ap(
    found: Sequence[Detections], photos: Sequence[LabelledPhoto], classes: Sequence[str]
) -> dict[str, float | None]:
    """`coco_ap` on VOC labels. A `difficult` object gets an area that no size range counts."""
    truths = [
        record(number, classes.index(name), box, **({"area": -1} if difficult else {}))
        for number, photo in enumerate(photos)
        for box, name, difficult in zip(photo.boxes, photo.names, photo.difficult, strict=True)
        if name in classes
    ]
    detections = [
        record(number, int(label), box, score=float(score))
        for number, one in enumerate(found)
        for box, score, label in zip(*map(np.asarray, one), strict=True)
    ]
    return coco_ap(range(len(photos)), truths, detections, "bbox")
