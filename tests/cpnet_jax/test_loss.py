import jax
import numpy as np
import pytest

from cpnet_jax.loss import soft_jaccard_loss


@pytest.mark.parametrize(
    ("truth", "probability", "loss"),
    [
        ([1, 1, 0, 0], [0.9, 0.6, 0.3, 0.2], -1.5 / 2.5),
        ([1, 0], [1, 0], -1),
        ([1, 0], [0, 1], 0),
        ([0, 0], [0, 0], -1),
        ([0, 0], [0.5, 0.5], 0),
    ],
)
def test_the_loss_matches_hand_worked_values(truth, probability, loss):
    found = soft_jaccard_loss(np.array(truth, bool), np.array(probability, np.float32))
    assert found == pytest.approx(loss, abs=1e-6)


def test_a_photo_with_no_shadow_learns_from_the_rest_of_its_batch():
    truth = np.array([[1, 0], [0, 0]], bool)
    gradient = jax.grad(soft_jaccard_loss, 1)(truth, np.full((2, 2), 0.5))
    np.testing.assert_allclose(gradient, [[-1 / 2.5, 0.5 / 2.5**2], [0.5 / 2.5**2] * 2], rtol=1e-5)
