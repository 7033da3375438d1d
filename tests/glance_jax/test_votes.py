import numpy as np

from glance_jax.votes import _pool


def test_each_side_comes_from_the_peer_that_knows_it_and_from_no_other_object():
    drafts = np.float32([[10, 10, 94, 100], [16, 10, 100, 100], [200, 200, 260, 260]])
    log_precision = np.float32([[5, 2, -1, 2], [-1, 2, 5, 2], [5, 5, 5, 5]])
    codes = np.zeros((3, 16), np.float32)
    boxes, _ = _pool(drafts, codes, codes, log_precision, np.ones(3, np.float32))
    np.testing.assert_allclose(boxes, [[10, 10, 100, 100]] * 2 + [drafts[2]], atol=0.01)
