"""Where fold jobs run. A job is `function(training, *arguments)`, and uses one thread."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from foldwise.core.budget import cores
from foldwise.core.training import Training
from foldwise.search.threads import blas_limited, openmp_limited

# Each running job holds its own matrices; together they stay near this many cells.
CELLS_IN_FLIGHT = 100_000_000


class Workers(Protocol):
    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]: ...


@dataclass(frozen=True)
class LocalWorkers:
    """Threads share the table, and LightGBM, BLAS, the trees and libsvm all free the GIL."""

    training: Training
    pool: ThreadPoolExecutor

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self.pool.submit(function, self.training, *arguments)


@contextmanager
def local_workers(training: Training, threads: int | None = None) -> Iterator[LocalWorkers]:
    cells = len(training.rows) * len(training.features)
    pool = ThreadPoolExecutor(threads or min(cores(), max(2, CELLS_IN_FLIGHT // cells)))
    with blas_limited(1):
        try:
            yield LocalWorkers(training, pool)
        finally:
            # After Ctrl-C, nobody waits for the fits that are left.
            pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums are added in one order, so that the cores cannot change a result."""
    with blas_limited(1), openmp_limited(1):
        yield
