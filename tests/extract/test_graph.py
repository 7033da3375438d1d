import jax
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from extract import graph


@pytest.mark.parametrize("count", [5, 48, 100])
def test_two_hops_are_scipys_paths_of_one_or_two_steps(count):
    links = np.triu(np.random.default_rng(count).random((count, count)) < 3 / count, 1)
    links[:24, -2] = True  # A word with every bit set.
    links = np.triu(links, 1) | np.triu(links, 1).T
    expected = np.isin(shortest_path(links, unweighted=True), [1, 2])
    assert (jax.jit(graph.two_hops)(links) == expected).all()
