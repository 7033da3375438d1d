import jax.numpy as jnp
import numpy as np
import pytest
from pycocotools import mask as rle

from glance_jax.boxes import giou_xyxy, iou_xyxy


@pytest.mark.parametrize("array", [np.asarray, jnp.asarray])
def test_iou_matches_pycocotools(array):
    xywh = np.random.default_rng(0).uniform(1, 50, (30, 4))
    boxes = array(np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]]))
    np.testing.assert_allclose(
        iou_xyxy(boxes[:, None], boxes), rle.iou(xywh, xywh, [0] * 30), atol=1e-5
    )


def test_giou_matches_hand_worked_values():
    others = np.array([[0, 0, 2, 2], [1, 1, 3, 3], [4, 0, 6, 2]], float)
    np.testing.assert_allclose(giou_xyxy(others[0], others), [1, 1 / 7 - 2 / 9, -1 / 3])
