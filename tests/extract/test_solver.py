import jax
import jax.numpy as jnp
import numpy as np
import pytest

from extract import graph
from extract.solver import solve


@pytest.mark.parametrize("seed", range(5))
def test_solution_zeroes_the_gradient_of_the_cost(seed):
    rng = np.random.default_rng(seed)
    foreground, background = rng.random((2, 60)) * (rng.random((2, 60)) < 0.5)
    upper = np.triu(rng.random((60, 60)) * (rng.random((60, 60)) < 0.2), 1)

    def cost(s):
        data = background * s**2 + foreground * (s - 1) ** 2
        return data.sum() + (upper * (s[:, None] - s) ** 2).sum()

    solution = jax.jit(solve)(foreground, background, upper + upper.T)
    np.testing.assert_allclose(jax.grad(cost)(solution), 0, atol=1e-4)
    assert 0 <= solution.min() <= solution.max() <= 1


def test_a_chain_between_two_anchors_falls_in_equal_steps():
    chain = jnp.eye(3, k=1) + jnp.eye(3, k=-1)
    solution = solve(jnp.float32([1, 0, 0]), jnp.float32([0, 0, 1]), chain)
    np.testing.assert_allclose(solution, [0.75, 0.5, 0.25], atol=1e-6)


def test_smoothness_matches_hand_worked_values():
    colours = jnp.float32([[0, 0, 0], [6, 8, 0], [6, 8, 0]])
    adjacent = graph.adjacency(jnp.array([[0, 1, 2]]), 3)
    alike = np.exp(-0.5)
    expected = [[0, alike + 0.1, alike], [alike + 0.1, 0, 1.1], [alike, 1.1, 0]]
    np.testing.assert_allclose(
        graph.smoothness(graph.gaussian(graph.distances(colours), 10), adjacent, mu=0.1),
        expected,
        atol=1e-6,
    )
