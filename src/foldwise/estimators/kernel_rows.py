"""A kernel matrix of which only the rows in use are computed."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from foldwise.estimators.common import Array, blocks

GOLDEN_RATIO = (1 + 5**0.5) / 2
ROWS_IN_A_BATCH = 32


class KernelRows:
    """Caches the latest rows of a square matrix in `memory`, a flat array of two rows or more.

    `compute(rows)` gives those rows. No request may name more than `capacity` of them.
    """

    def __init__(self, compute: Callable[[Array], Array], diagonal: Array, memory: Array) -> None:
        size, self.dtype = len(diagonal), memory.dtype
        self.diagonal, self.capacity = diagonal, min(size, len(memory) // size)
        self._compute, self._cache = compute, memory[: self.capacity * size].reshape(-1, size)
        self._slots, self._owners = np.full(size, -1), np.zeros(self.capacity, int)
        self._last_use, self._uses = np.zeros(self.capacity), 0

    def row(self, row: int, priorities: Array) -> Array:
        """K[row]: a view, which outlasts the next request for one row.

        Rows are cheaper in batches, so a missing one brings those of the highest `priorities`.
        """
        if self._slots[row] < 0:
            rank = len(priorities) - min(ROWS_IN_A_BATCH, self.capacity // 2)
            batch = np.flatnonzero(priorities > np.partition(priorities, rank)[rank])
            self._load(np.append(batch[(self._slots[batch] < 0) & (batch != row)], row))
        self._last_use[self._slots[row]] = self._uses = self._uses + 1
        view: Array = self._cache[self._slots[row]]
        return view

    def lower_triangle(self, rows: Array) -> Array:
        """K[rows][:, rows], with anything above the diagonal."""
        starts = self._load(rows) * len(self._slots)
        square: Array = np.empty((len(rows), len(rows)), self.dtype)
        for block in blocks(len(rows), len(rows), cells=2**15):
            cells = starts[block, None] + rows[: block.stop]
            square[block, : block.stop] = self._cache.take(cells, mode="clip")
        return square

    def weighted_sum(self, rows: Array, weights: Array) -> Array:
        """weights @ K[rows] in the cache's precision, by a sparse product, which copies no rows."""
        # Nearby rows often share a class. Shuffled, their weights cancel early and round less.
        order = np.argsort(rows * GOLDEN_RATIO % 1)
        entries = weights[order].astype(self.dtype), self._load(rows)[order], [0, len(rows)]
        return np.asarray((sparse.csr_array(entries, (1, self.capacity)) @ self._cache)[0])

    def exact_sum(self, weights: Array) -> Array:
        """weights @ K in double precision, for any number of rows."""
        rows, total = np.flatnonzero(weights), np.zeros(len(weights))
        for part in np.array_split(rows, len(rows) // min(16, self.capacity) + 1):
            total += weights[part] @ self._cache[self._load(part)].astype(float, copy=False)
        return total

    def _load(self, rows: Array) -> Array:
        """Where each of the rows is in the cache."""
        slots, self._uses = self._slots[rows], self._uses + 1
        self._last_use[slots[slots >= 0]] = self._uses
        if len(missing := rows[slots < 0]):
            ages = self._last_use
            oldest = ages.argsort(kind="stable")[: len(missing)]
            self._slots[self._owners[oldest[ages[oldest] > 0]]] = -1
            self._slots[missing], self._owners[oldest], ages[oldest] = oldest, missing, self._uses
            for block in blocks(len(missing), len(self._slots)):
                self._cache[oldest[block]] = self._compute(missing[block])
        return np.asarray(self._slots[rows])
