from pathlib import Path

import numpy as np
import pytest

from glance_jax import metrics
from glance_jax.detect import Detections
from glance_jax.labels import LabelledPhoto

A, B, HARD, NOTHING = [0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10], [60, 0, 70, 10]
PHOTO = LabelledPhoto(
    Path(), np.array([A, B, HARD], float), ("cat",) * 3, np.array([0, 0, 1], bool)
)


def matches(*boxes):
    scores = 0.92 - 0.1 * np.arange(len(boxes))
    found = Detections(np.reshape(boxes, (-1, 4)), scores, np.zeros(len(boxes), int))
    return metrics.match([found], [PHOTO], ["cat", "absent"])


@pytest.mark.parametrize(
    ("boxes", "expected"),
    [
        ([A, B], 1),
        ([HARD, A, HARD, B], 1),
        ([A], 6 / 11),
        ([A, A, NOTHING, B], (6 * 1 + 5 * 0.5) / 11),
        ([NOTHING, A, B], 2 / 3),
        ([[0, 0, 10, 4.9]], 0),
        ([], 0),
    ],
)
def test_eleven_point_ap_matches_hand_worked_values(boxes, expected):
    by_class = matches(*boxes)
    assert list(by_class) == ["cat"]
    assert metrics.average_precision(by_class["cat"]) == pytest.approx(expected)


def test_the_threshold_falls_between_the_last_hit_and_the_misses():
    assert metrics.best_threshold(matches(A, B, NOTHING, NOTHING)["cat"]) == 0.75
