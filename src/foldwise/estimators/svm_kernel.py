"""The kernels of a support vector machine: linear, polynomial and RBF."""

import numpy as np

from foldwise.estimators.common import Array, squared_lengths


class SvmKernel:
    """A kernel between any rows and those of `X`, with SVC's parameters."""

    def __init__(
        self, X: Array, kind: str, gamma: float, degree: int = 3, coef0: float = 0
    ) -> None:
        self.X, self._parameters = X, (kind, gamma, degree, coef0)
        self._kind, self._degree, self._coef0 = kind, degree, coef0
        norms = squared_lengths(X)
        if kind == "rbf":
            # With these two columns more, one matrix product gives -gamma |a - b|^2.
            self._right = gamma * np.vstack([2 * X.T, -np.ones(len(X)), -norms])
            self.diagonal = np.ones(len(X))
        else:
            self._right, self.diagonal = gamma * X.T, self._finish(gamma * norms, 0)

    def on(self, rows: Array) -> SvmKernel:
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
