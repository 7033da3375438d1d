import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from vision_jax.threads import in_threads, one_blas_thread


@pytest.mark.parametrize("length", [0, 1, 2, 30])
def test_results_are_maps(length):
    assert list(in_threads(str, range(length))) == list(map(str, range(length)))


def test_items_run_side_by_side_and_only_a_few_are_taken_ahead():
    both, items = threading.Barrier(2), count()

    def meet(number):
        if number < 2:
            both.wait(timeout=20)
        return number

    assert list(islice(in_threads(meet, items), 5)) == [0, 1, 2, 3, 4]
    assert next(items) <= 8


def test_an_error_comes_after_the_results_before_it():
    results = in_threads(lambda n: 6 // n, [2, 1, 0, 3])
    assert [next(results), next(results)] == [3, 6]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_the_last_thread_to_leave_restores_the_blas_threads():
    def counts():
        return [one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"]

    def overlap(one, other):
        before, first, second = counts(), one_blas_thread(), one_blas_thread()
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        assert set(counts()) == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert counts() == before
        assert 2 in before

    with ThreadPoolExecutor(1) as setter:  # It ends, and so gives up its control of the limit.
        setter.submit(threadpool_limits, 2, "blas").result()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        overlap(one, other)
        overlap(other, one)
