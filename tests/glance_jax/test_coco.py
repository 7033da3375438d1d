from pathlib import Path

import numpy as np
import pytest

from glance_jax import coco, metrics
from glance_jax.detect import Detections
from glance_jax.labels import LabelledPhoto

CLASSES = ("a", "b")


def crowded_scene(rng):
    corners, labels = rng.uniform(0, 25, (6, 2)), rng.integers(2, size=6)
    boxes = np.hstack([corners, corners + rng.uniform(30, 50, (6, 2))])
    photo = LabelledPhoto(Path(), boxes, tuple(np.take(CLASSES, labels)), np.zeros(6, bool))
    rows = rng.integers(6, size=9)
    found = boxes[rows] + rng.normal(0, 4, (9, 4))
    return Detections(found, np.sort(rng.random(9))[::-1], labels[rows]), photo


@pytest.mark.parametrize("seed", range(4))
def test_our_ap_is_pycocotools_under_its_rules(seed):
    rng = np.random.default_rng(seed)
    found, photos = zip(*(crowded_scene(rng) for _ in range(20)), strict=True)
    theirs = coco.box_ap(found, photos, CLASSES)
    for iou, name in ((0.5, "AP50"), (0.75, "AP75")):
        matches = metrics.match(found, photos, CLASSES, min_iou=iou, coco_rules=True)
        ours = np.mean([metrics.average_precision(one, 101) for one in matches.values()])
        assert 100 * ours == pytest.approx(theirs[name])


def test_all_point_ap_is_the_area_under_the_envelope():
    matches = metrics.Matches.ranked([(0.9, True), (0.8, False), (0.7, True), (0.6, True)], 4)
    assert metrics.average_precision(matches, None) == pytest.approx((1 + 0.75 + 0.75) / 4)


def test_difficult_objects_count_neither_way_and_no_detections_score_zero():
    boxes = np.array([[0, 0, 50, 50], [60, 0, 110, 50], [0, 60, 50, 110]], float)
    photos = [LabelledPhoto(Path(), boxes, ("a",) * 3, np.array([True, False, True]))]
    found = Detections(boxes[:2], np.array([0.9, 0.8]), np.zeros(2, int))
    assert coco.box_ap([found], photos, CLASSES)["AP"] == pytest.approx(100)
    nothing = coco.box_ap([Detections(*(column[:0] for column in found))], photos, CLASSES)
    assert (nothing["AP"], nothing["AP_small"]) == (0, None)


def test_voc_names_find_their_coco_categories():
    categories = [{"id": 0, "name": "tv"}, {"id": 7, "name": "cat"}]
    assert coco.category_ids(["cat", "cow", "tvmonitor"], categories) == {"cat": 7, "tvmonitor": 0}
