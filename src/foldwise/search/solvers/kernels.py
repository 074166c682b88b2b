"""Kernel matrices within a memory bound."""

from collections.abc import Callable, Iterator

import numpy as np

from foldwise.core.arrays import Array
from foldwise.search.fold import FoldData, NotCovered
from foldwise.search.solvers.memory import fits_in_memory, row_blocks


class QueryKernels:
    """The kernel between each query and the fitted rows: kept if small, else made in blocks."""

    def __init__(self, fold: FoldData, kernel: Callable[[Array], Array]) -> None:
        self._fold, self._kernel = fold, kernel
        self._kept: dict[int, list[Array]] = {}
        self._kept_floats = 0

    def blocks(self, query: int) -> Iterator[Array]:
        if query not in self._kept:
            rows, width = self._fold.query_matrix(query), len(self._fold.matrix)
            blocks = (self._kernel(rows[at]) for at in row_blocks(len(rows), width, fewest=256))
            # A quarter of the bound: the kernel of the fitted rows is held at the same time.
            if not fits_in_memory(4 * (self._kept_floats + len(rows) * width)):
                return blocks
            self._kept[query] = list(blocks)
            self._kept_floats += len(rows) * width
        return iter(self._kept[query])


class Kernels:
    """libsvm's kernels on one set of rows. Distances or products are shared between gammas."""

    def __init__(self, X: Array, kind: str, degree: int, coef0: float, *, reused: bool) -> None:
        if not fits_in_memory(len(X) ** 2):
            raise NotCovered("the kernel matrix would not fit in working_memory")
        self._X, self._kind, self._degree, self._coef0 = X, kind, degree, coef0
        self.squared_norms = np.einsum("ij,ij->i", X, X)
        # With these two columns more, one matrix product gives -|a - b|^2.
        ones = np.ones(len(X))
        self._right = np.column_stack([2 * X, -ones, -self.squared_norms]) if kind == "rbf" else X
        self._matrix = np.empty((len(X), len(X)))
        self._base = self._base_of(X) if reused and fits_in_memory(4 * len(X) ** 2) else None

    def of_fitted_rows(self, gamma: float) -> Array:
        """The square matrix. Each call overwrites the last one's."""
        for block in row_blocks(*self._matrix.shape):
            out = self._matrix[block]
            base = self._base_of(self._X[block], out) if self._base is None else self._base[block]
            self._finish(base, gamma, out)
        return self._matrix

    def of(self, rows: Array, gamma: float) -> Array:
        base = self._base_of(np.asarray(rows, dtype=float))
        return self._finish(base, gamma, base)

    def _base_of(self, rows: Array, out: Array | None = None) -> Array:
        if self._kind == "rbf":
            rows = np.column_stack([rows, np.einsum("ij,ij->i", rows, rows), np.ones(len(rows))])
        return np.asarray(np.matmul(rows, self._right.T, out=out))

    def _finish(self, base: Array, gamma: float, out: Array) -> Array:
        np.multiply(base, 1.0 if self._kind == "linear" else gamma, out=out)
        if self._kind == "rbf":
            # exp is ten times slower where it underflows.
            np.exp(np.clip(out, -700, 0, out=out), out=out)
        elif self._kind == "poly":
            out += self._coef0
            factor = out.copy()
            for _ in range(self._degree - 1):
                out *= factor
        return out
