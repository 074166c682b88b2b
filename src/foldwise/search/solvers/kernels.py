"""Kernel matrices within a memory bound."""

from collections.abc import Callable, Iterator

import numpy as np

from foldwise.core.arrays import Array
from foldwise.estimators.common import squared_lengths
from foldwise.search.fold import FoldData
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


class SvmKernel:
    """One of libsvm's kernels, between any rows and those of `X`."""

    def __init__(self, X: Array, kind: str, gamma: float, degree: int, coef0: float) -> None:
        self.X, self._parameters = X, (kind, gamma, degree, coef0)
        self._kind, self._degree, self._coef0 = kind, degree, coef0
        norms = squared_lengths(X)
        if kind == "rbf":
            # With these two columns more, one matrix product gives -gamma |a - b|^2.
            self._right = gamma * np.vstack([2 * X.T, -np.ones(len(X)), -norms])
            self.diagonal = np.ones(len(X))
        else:
            self._right, self.diagonal = gamma * X.T, self._finish(gamma * norms, 0)

    def on(self, rows: Array) -> "SvmKernel":
        """The same kernel against only these rows of X."""
        return SvmKernel(self.X[rows], *self._parameters)

    def of(self, rows: Array, least_exponent: float = -700) -> Array:
        """The kernel of these rows. exp has a floor, as it is ten times slower in underflow."""
        rows = np.asarray(rows, dtype=float)
        if self._kind == "rbf":
            rows = np.column_stack([rows, squared_lengths(rows), np.ones(len(rows))])
        return self._finish(rows @ self._right, least_exponent)

    def rows(self, positions: Array | slice) -> Array:
        """Rows of the square matrix. Their products stay clear of single precision's underflow."""
        return self.of(self.X[positions], least_exponent=-40)

    def _finish(self, products: Array, least_exponent: float) -> Array:
        if self._kind == "rbf":
            np.exp(np.clip(products, least_exponent, 0, out=products), out=products)
        elif self._kind == "poly":
            factor = np.add(products, self._coef0, out=products).copy()
            for _ in range(self._degree - 1):
                products *= factor
        return products
