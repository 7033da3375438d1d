import jax
import numpy as np
import pytest
from scipy.special import logit

from glance_jax.paper import ANCHORS, AnchorGrid, PaperGlanceConfig, anchor_losses


def test_nine_convolutions_give_845_boxes_with_five_classes():
    canvas = np.zeros((1, 416, 416, 3), np.uint8)

    def run(key):
        grid, variables = PaperGlanceConfig().module().init_with_output(key, canvas)
        return grid.boxes, grid.scores, variables["params"]

    boxes, scores, params = jax.eval_shape(run, jax.random.key(0))
    assert (boxes.shape, scores.shape) == ((1, 845, 4), (1, 845, 5))
    widths = [params[f"conv_{n + 1}"]["kernel"].shape[-1] for n in range(len(params))]
    assert widths == [16, 32, 64, 128, 256, 512, 1024, 1024, 50]


def test_outputs_decode_to_hand_worked_boxes_and_scores():
    raw = np.zeros((2, 3, 5, 7), np.float32)
    raw[1, 2, 1] = [logit(0.25), 0, np.log(2), 0, logit(0.8), np.log(3), 0]
    grid, index = AnchorGrid(raw), (1 * 3 + 2) * 5 + 1
    expected = 32 * np.array([2.25 - 3.42, 1.5 - 2.205, 2.25 + 3.42, 1.5 + 2.205])
    np.testing.assert_allclose(grid.boxes[index], expected, rtol=1e-5)
    np.testing.assert_allclose(grid.scores[index], [0.6, 0.2], rtol=1e-5)


def test_the_loss_matches_hand_worked_values_and_ignores_padding():
    # One cell, and an object of the second anchor's shape, a quarter of a cell to its right.
    width, height = ANCHORS[1]
    box = 32 * np.array([2.75 - width / 2, 2.5 - height / 2, 2.75 + width / 2, 2.5 + height / 2])
    grid = AnchorGrid(np.zeros((1, 5, 5, 5, 7), np.float32))
    terms = jax.jit(anchor_losses)(grid, np.array([[box, [-1] * 4]]), np.array([[1, -1]]))
    iou = (width - 0.25) / (width + 0.25)
    assert terms["box"] == pytest.approx((2 - width * height / 25) * 0.25**2 / 2, rel=1e-4)
    assert terms["object"] == pytest.approx(5 * (0.5 - iou) ** 2 / 2, rel=1e-4)
    assert terms["class"] == pytest.approx(np.log(2))
    # The same anchor one cell to the right has an IoU of 0.64, so it is left alone too.
    assert terms["no_object"] == pytest.approx((125 - 2) * 0.5**2 / 2)


def test_two_objects_of_one_cell_and_shape_teach_two_boxes():
    boxes, classes = np.float32([[[2, 2, 14, 30], [18, 2, 30, 30]]]), np.array([[0, 0]])
    loss = jax.jit(jax.grad(lambda raw: anchor_losses(AnchorGrid(raw), boxes, classes)["class"]))
    taught = loss(np.zeros((1, 1, 1, 5, 7), np.float32)).any(-1).ravel()
    assert taught.tolist() == [True, True, False, False, False]
