"""A kernel machine."""

from dataclasses import dataclass

import numpy as np

from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.predictor import Matrix, Predictor

DISTANCES_AT_ONCE = 400_000


@dataclass
class KernelExpansion(Predictor):
    """A weighted sum of Laplace kernels around `centres`, in the space that `stretch` maps to."""

    stretch: Matrix
    centres: Matrix
    weights: Matrix
    intercept: Matrix

    def predict(self, X: Matrix) -> Matrix:
        mapped, step = X @ self.stretch, max(1, DISTANCES_AT_ONCE // len(self.centres))
        pieces = (mapped[start : start + step] for start in range(0, len(X), step))
        sums = [laplace_kernel(piece, self.centres) @ self.weights for piece in pieces]
        return np.asarray(np.concatenate(sums) + self.intercept)

    def work(self) -> Work:
        return Work({"predict.kernel_centre": len(self.centres)})

    def contributions(self, X: Matrix) -> Matrix:
        return np.asarray((self.stretch**2).sum(axis=1))


def softened_distances(rows: Matrix, centres: Matrix) -> Matrix:
    """The small offset rounds the cusp at zero, where rounding errors would be magnified."""
    squares = (-2 * rows) @ centres.T
    squares += np.einsum("ij,ij->i", rows, rows)[:, None] + 1e-4
    squares += np.einsum("ij,ij->i", centres, centres)
    return np.asarray(np.sqrt(squares, out=squares))


def laplace_kernel(rows: Matrix, centres: Matrix) -> Matrix:
    distances = softened_distances(rows, centres)
    return np.asarray(np.exp(np.negative(distances, out=distances), out=distances))
