"""Limits on the threads of BLAS and OpenMP."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from sklearn import get_config
from threadpoolctl import ThreadpoolController


@cache
def _pools(kind: str) -> ThreadpoolController:
    # Finding the loaded libraries takes milliseconds, as long as a small search.
    return ThreadpoolController().select(user_api=kind)


def blas_limited(threads: int) -> AbstractContextManager[Any]:
    """Limit BLAS's threads. It has one limit for the whole process."""
    return _limited("blas", threads)


def openmp_limited(threads: int) -> AbstractContextManager[Any]:
    """Limit OpenMP's threads. It has a limit for each thread."""
    return _limited("openmp", threads)


def same_neighbours_as(query_rows: int, fitted_rows: int) -> AbstractContextManager[Any]:
    """Make a brute-force search of a few rows break ties as it would within the whole query.

    scikit-learn splits a long query between its threads, and each row meets the fitted rows in
    order, as on one thread. For a short query it splits the fitted rows instead.
    """
    chunk = get_config()["pairwise_dist_chunk_size"]
    is_long = query_rows > min(fitted_rows, 4 * chunk * _threads("openmp"))
    return openmp_limited(1) if is_long else nullcontext()


def _threads(kind: str) -> int:
    return max((pool.num_threads for pool in _pools(kind).lib_controllers), default=1)


def _limited(kind: str, threads: int) -> AbstractContextManager[Any]:
    limit: AbstractContextManager[Any] = nullcontext()
    if _threads(kind) > threads:
        limit = _pools(kind).limit(limits=threads)
    return limit
