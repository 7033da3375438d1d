import numpy as np
import pytest

from cpnet_jax import metrics


def counts_of(*pairs):
    return np.array([metrics.count_pixels(*np.array(pair, bool)) for pair in pairs])


def test_pooling_and_the_per_photo_mean_match_hand_worked_values():
    counts = counts_of(([1, 0, 0, 0], [1, 1, 0, 0]), ([1, 1, 0, 0, 0], [1, 0, 0, 0, 0]))
    assert metrics.pooled(counts) == pytest.approx((25, 100 / 3, 100 / 6))
    assert metrics.mean_errors(metrics.per_photo(counts)) == pytest.approx((18.75, 25, 12.5))


def test_a_set_with_no_shadow_is_scored_on_its_other_pixels():
    counts = counts_of(([1, 0, 0, 0], [0, 0, 0, 0]))
    assert metrics.pooled(counts) == (25, None, 25)
    assert metrics.mean_errors(metrics.per_photo(counts)) == (25, None, 25)


def test_a_mask_and_its_opposite_have_errors_that_add_up_to_100():
    found, truth = np.random.default_rng(0).random((2, 30, 40)) < 0.3
    errors = [metrics.pooled(counts_of((mask, truth))) for mask in (found, ~found)]
    np.testing.assert_allclose(np.sum(errors, axis=0), 100)


def test_the_ucf_subsets_are_five_fixed_draws_of_120():
    subsets = metrics.ucf_subsets(355)
    assert [len(set(rows)) for rows in subsets] == [120] * 5
    assert len({tuple(rows) for rows in subsets}) == 5
    assert set(subsets[3]) == set(np.random.RandomState(3).permutation(355)[:120])
