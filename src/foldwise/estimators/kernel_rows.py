"""A kernel matrix of which only the rows in use are computed."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from foldwise.estimators.common import Array, blocks


class KernelRows:
    """Caches the latest rows of a square matrix in `memory`, a flat array of two rows or more.

    `compute(rows)` gives those rows. No request may name more than `capacity` of them.
    """

    def __init__(self, compute: Callable[[Array], Array], diagonal: Array, memory: Array) -> None:
        size = len(diagonal)
        self.diagonal, self.capacity = diagonal, min(size, len(memory) // size)
        self._compute, self._cache = compute, memory[: self.capacity * size].reshape(-1, size)
        self._slots, self._owners = np.full(size, -1), np.zeros(self.capacity, int)
        self._last_use, self._uses = np.zeros(self.capacity), 0

    def row(self, row: int) -> Array:
        """K[row]: a view, which outlasts the next request for one row."""
        if self._slots[row] < 0:
            self._load(np.array([row]))
        self._last_use[self._slots[row]] = self._uses = self._uses + 1
        return np.asarray(self._cache[self._slots[row]])

    def lower_triangle(self, rows: Array, dtype: type) -> Array:
        """K[rows][:, rows], with anything above the diagonal."""
        starts = self._load(rows) * len(self._slots)
        square: Array = np.empty((len(rows), len(rows)), dtype)
        for block in blocks(len(rows), len(rows), cells=2**15):
            cells = starts[block, None] + rows[: block.stop]
            square[block, : block.stop] = self._cache.take(cells, mode="clip")
        return square

    def weighted_sum(self, rows: Array, weights: Array) -> Array:
        """weights @ K[rows], as a sparse product, which does not copy the rows."""
        picker = sparse.csr_array((weights, self._load(rows), [0, len(rows)]), (1, self.capacity))
        return np.asarray((picker @ self._cache)[0])

    def _load(self, rows: Array) -> Array:
        """Where each of the rows is in the cache."""
        slots, self._uses = self._slots[rows], self._uses + 1
        self._last_use[slots[slots >= 0]] = self._uses
        if len(missing := rows[slots < 0]):
            ages = self._last_use
            oldest = ages.argsort(kind="stable") if len(missing) > 1 else ages.argmin(0, keepdims=True)
            oldest = oldest[: len(missing)]
            self._slots[self._owners[oldest[ages[oldest] > 0]]] = -1
            self._slots[missing], self._owners[oldest], ages[oldest] = oldest, missing, self._uses
            for block in blocks(len(missing), len(self._slots)):
                self._cache[oldest[block]] = self._compute(missing[block])
        return np.asarray(self._slots[rows])
