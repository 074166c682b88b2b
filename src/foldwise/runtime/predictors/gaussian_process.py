"""The posterior mean of a Gaussian process."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.kernel import DISTANCES_AT_ONCE, softened_distances
from foldwise.runtime.predictors.predictor import Matrix, Predictor


@dataclass
class WarpedKernel:
    """A sum of Matérn kernels, each in a space of its own.

    Each of `spans`, (column, low, high), measures how far a row has come through it. `slopes`,
    (kernels, spans), sum those to a rising, piecewise-linear warp of each column, and `mixing`,
    (kernels, columns, columns) or None, rotates the warped columns. A `smooth` kernel is of order
    3/2, and any other of order 1/2.
    """

    spans: Matrix
    slopes: Matrix
    mixing: Matrix | None
    smooth: list[bool]
    variances: Matrix

    def progress(self, X: Matrix) -> Matrix:
        columns, low, high = self.spans.T.astype(X.dtype)
        return np.asarray(X[:, columns.astype(int)].clip(low, high) - (low + high) / 2)

    def warped(self, progress: Matrix) -> list[Matrix]:
        starts = np.flatnonzero(np.diff(self.spans[:, 0], prepend=-1))
        return [np.add.reduceat(progress * slopes, starts, axis=1) for slopes in self.slopes]

    def mixed(self, warped: list[Matrix]) -> list[Matrix]:
        return (
            warped
            if self.mixing is None
            else list(map(np.matmul, warped, self.mixing, strict=True))
        )

    def spaces(self, X: Matrix) -> list[Matrix]:
        return self.mixed(self.warped(self.progress(X.astype(float))))

    def between(self, these: list[Matrix], those: list[Matrix]) -> Matrix:
        """The covariances of two sets of rows, each given by its `spaces`."""
        total: Any = 0
        for a, b, smooth, variance in zip(these, those, self.smooth, self.variances, strict=True):
            distances = softened_distances(a, b)
            covariances = np.exp(np.log(variance) - distances)
            if smooth:
                distances += 1
                covariances *= distances
            covariances += total
            total = covariances
        return np.asarray(total)


@dataclass
class GaussianProcess(Predictor):
    """A weighted sum of the `kernel` around the fitted rows, the `centres`."""

    kernel: WarpedKernel
    centres: Matrix
    weights: Matrix
    intercept: Matrix

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_spaces"}

    @cached_property
    def _spaces(self) -> list[Matrix]:
        return self.kernel.spaces(self.centres)

    def predict(self, X: Matrix) -> Matrix:
        step = max(1, DISTANCES_AT_ONCE // 8 // len(self.centres))
        pieces = (self.kernel.spaces(X[start : start + step]) for start in range(0, len(X), step))
        sums = [self.kernel.between(piece, self._spaces) @ self.weights for piece in pieces]
        return np.asarray(np.concatenate(sums) + self.intercept)

    def work(self) -> Work:
        return Work({"predict.kernel_centre": len(self.centres) * len(self.kernel.smooth)})
