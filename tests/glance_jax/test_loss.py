import jax
import jax.numpy as jnp
import numpy as np
import pytest

from glance_jax.grid import Grid
from glance_jax.loss import BOX_WEIGHT, CELLS_PER_OBJECT, assign, detection_losses


def grid(side):
    centres = 16 * (np.mgrid[:side, :side][::-1].reshape(2, -1).T + 0.5)
    boxes = np.hstack([centres - 24, centres + 24])
    logits = np.random.default_rng(0).normal(size=(side * side, 3))
    return Grid(*map(jnp.float32, (boxes, logits, centres)))


def test_objects_take_their_best_cells_and_padding_takes_none():
    boxes = jnp.float32([[0, 0, 70, 70], [97, 97, 100, 100], [60, 60, 128, 128]])
    cells = grid(8)
    owner, quality = jax.jit(assign)(cells, boxes, jnp.array([1, 2, -1]))
    assert np.bincount(owner[quality > 0], minlength=3).tolist() == [CELLS_PER_OBJECT, 1, 0]
    assert cells.centres[(quality > 0) & (owner == 1)].tolist() == [[104, 104]]
    assert quality.max() == pytest.approx(48**2 / 70**2)


@pytest.mark.parametrize(("label", "box_loss"), [(1, BOX_WEIGHT * 0.5 * 0.5), (-1, 0)])
def test_losses_match_hand_worked_values(label, box_loss):
    one_cell = Grid(jnp.float32([[[0, 0, 16, 8]]]), jnp.zeros((1, 1, 2)), jnp.float32([[[8, 8]]]))
    terms = jax.jit(detection_losses)(
        one_cell, jnp.float32([[[0, 0, 16, 16]]]), jnp.array([[label]])
    )
    assert terms["class"] == pytest.approx(2 * np.log(2))
    assert terms["box"] == pytest.approx(box_loss)
