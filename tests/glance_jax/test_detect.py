from functools import partial

import cv2
import jax
import numpy as np
import pytest

from glance_jax.detect import MAX_DETECTIONS, canvas_region, suppress


@pytest.mark.parametrize("seed", range(5))
def test_suppression_matches_opencvs(seed):
    rng = np.random.default_rng(seed)
    xywh = rng.uniform([0, 0, 20, 20], [60, 60, 50, 50], (60, 4))
    boxes, scores = np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]]), rng.random((60, 2))
    kept = jax.jit(partial(suppress, max_iou=0.5, rival_iou=1.0, voting=False))(boxes, scores, 0.3)
    assert (np.diff(kept.scores) <= 0).all()
    for label in range(2):
        expected = cv2.dnn.NMSBoxes(xywh.tolist(), scores[:, label].tolist(), 0.3, 0.5)
        ours = kept.boxes[(kept.classes == label) & (kept.scores > 0)]
        np.testing.assert_allclose(ours, boxes[expected], atol=1e-4)


def test_a_second_guess_at_one_object_is_marked_down():
    boxes = np.array([[0, 0, 10, 10], [0, 0, 10, 11], [0, 0, 10, 16]], np.float32)
    kept = jax.jit(suppress)(boxes, np.diag([0.6, 0.5, 0.4]), 0.1)
    assert kept.classes[:3].tolist() == [0, 2, 1]
    np.testing.assert_allclose(kept.scores[:4], [0.6, 0.4, 0.5 * (1 - 0.6), 0], atol=1e-6)


def test_suppressed_boxes_vote_by_their_squared_scores():
    boxes = np.array([[0, 0, 10, 10], [0, 0, 10, 15], [0, 0, 10, 30]], np.float32)
    kept = jax.jit(suppress)(boxes, np.array([[0.8], [0.4], [0.3]]), 0.5)
    np.testing.assert_allclose(kept.boxes[0], [0, 0, 10, (4 * 10 + 15) / 5], atol=1e-5)
    np.testing.assert_allclose(kept.scores[:2], [0.8, 0])


def test_a_crowd_gives_its_best_hundred():
    corners = np.arange(150.0)[:, None] * [10, 0, 10, 0]
    scores = np.linspace(0.1, 0.9, 150)
    kept = jax.jit(suppress)(corners + np.array([0, 0, 8, 8]), scores[:, None], 0.0)
    np.testing.assert_allclose(kept.scores, scores[::-1][:MAX_DETECTIONS], atol=1e-6)


def test_only_a_panorama_gets_a_margin():
    np.testing.assert_allclose(canvas_region((1080, 1920, 3)), [0, 0, 1920, 1080])
    np.testing.assert_allclose(canvas_region((100, 900, 3)), [0, -200, 900, 300])
