"""The balanced error rate, from pixel counts that add up over photos."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

UCF_SUBSETS, UCF_SUBSET_SIZE = 5, 120


class Errors(NamedTuple):
    """In percent. A class that has no pixels has no error rate, and BER is then the other's."""

    ber: float
    shadow: float | None
    non_shadow: float | None


def count_pixels(found: NDArray[np.bool_], truth: NDArray[np.bool_]) -> NDArray[np.int64]:
    """[[missed shadow, all shadow], [false shadow, all non-shadow]]."""
    shadow, hits = np.count_nonzero(truth), np.count_nonzero(found & truth)
    return np.array(
        [[shadow - hits, shadow], [np.count_nonzero(found) - hits, truth.size - shadow]]
    )


def pooled(counts: NDArray[np.int64]) -> Errors:
    """BER = 1 - (TP / (TP + FN) + TN / (TN + FP)) / 2, over all pixels of (photos, 2, 2) counts."""
    rates = [100 * wrong / total if total else None for wrong, total in counts.sum(0).tolist()]
    return Errors(float(np.mean([rate for rate in rates if rate is not None])), *rates)


def per_photo(counts: NDArray[np.int64]) -> list[Errors]:
    """Each photo's own errors."""
    return [pooled(one[None]) for one in counts]


def mean_errors(errors: list[Errors]) -> Errors:
    """Each column's mean, over the rows that have it."""
    columns = (
        [value for value in column if value is not None] for column in zip(*errors, strict=True)
    )
    ber, *rates = (sum(column) / len(column) if column else None for column in columns)
    assert ber is not None
    return Errors(ber, *rates)


def ucf_subsets(photos: int) -> list[NDArray[np.int64]]:
    """The paper's five independent draws of 120 photos, as indices. Draw k has the seed k."""
    # Unlike `Generator`, `RandomState` promises the same stream in every NumPy release.
    draws = (np.random.RandomState(seed).permutation(photos) for seed in range(UCF_SUBSETS))
    return [np.sort(draw[:UCF_SUBSET_SIZE]) for draw in draws]
