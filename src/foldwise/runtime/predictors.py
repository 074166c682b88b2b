"""Fitted learners reduced to arrays: small to store, quick to load and quick on one row."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Matrix = NDArray[Any]
PATHS_AT_ONCE = 100_000


@dataclass
class Constant:
    """What is left to predict when the fitted rows hold one class or one value."""

    value: float

    def predict(self, X: Matrix) -> Matrix:
        return np.full(len(X), self.value)


@dataclass
class BoostedTrees:
    """A LightGBM model in its own text format, compressed. It gives raw scores."""

    needs: ClassVar[str] = "lightgbm"
    packed: Matrix
    trees: int

    def __getstate__(self) -> dict[str, Any]:
        return {"packed": self.packed, "trees": self.trees}

    @cached_property
    def booster(self) -> Any:
        from lightgbm import Booster

        return Booster(model_str=zlib.decompress(self.packed.tobytes()).decode())

    def predict(self, X: Matrix) -> Matrix:
        return np.asarray(self.booster.predict(X, raw_score=True, num_threads=1))


@dataclass
class Forest:
    """All trees' nodes in depth-first order: a left child follows its parent.

    A leaf is its own `right` child. `sums` has a row for each node, filled for leaves: its rows of
    each class, or its total of the target.
    """

    roots: Matrix
    feature: Matrix
    threshold: Matrix
    right: Matrix
    rows: Matrix
    sums: Any

    def predict(self, X: Matrix) -> Matrix:
        X = np.ascontiguousarray(X, dtype=np.float32)
        step = max(1, PATHS_AT_ONCE // len(self.roots))
        leaves = [self._leaves(X[start : start + step]) for start in range(0, len(X), step)]
        return self.mean_of(np.concatenate(leaves))

    predict_proba = predict

    def mean_of(self, leaves: Matrix) -> Matrix:
        """The mean over the trees of (rows, trees) leaves."""
        weights = 1 / (self.rows[leaves].ravel() * float(len(self.roots)))
        starts = np.arange(0, leaves.size + 1, len(self.roots), dtype=np.int32)
        reached = csr_array((weights, leaves.ravel(), starts), (len(leaves), len(self.rows)))
        return np.asarray((reached @ self.sums).toarray())

    def _leaves(self, X: Matrix) -> Matrix:
        leaves = np.repeat(self.roots, len(X))
        moving = np.arange(len(leaves))
        node, offset, cells = leaves, moving % len(X) * X.shape[1], X.ravel()
        while len(node):
            for _ in range(4):
                goes_left = cells.take(offset + self.feature.take(node)) <= self.threshold.take(
                    node
                )
                node = np.where(goes_left, node + 1, self.right.take(node))
            leaves[moving] = node
            inner = np.flatnonzero(self.right.take(node) != node)
            node, offset, moving = node.take(inner), offset.take(inner), moving.take(inner)
        return leaves.reshape(len(self.roots), len(X)).T


@dataclass
class KernelExpansion:
    """A weighted sum of Laplace kernels around `centres`, in the space that `stretch` maps to."""

    stretch: Matrix
    centres: Matrix
    weights: Matrix
    intercept: Matrix

    def predict(self, X: Matrix) -> Matrix:
        mapped, step = X @ self.stretch, max(1, 4 * PATHS_AT_ONCE // len(self.centres))
        pieces = (mapped[start : start + step] for start in range(0, len(X), step))
        sums = [laplace_kernel(piece, self.centres) @ self.weights for piece in pieces]
        return np.asarray(np.concatenate(sums) + self.intercept)


def softened_distances(rows: Matrix, centres: Matrix) -> Matrix:
    """The small offset rounds the cusp at zero, where rounding errors would be magnified."""
    squares = rows @ (-2 * centres.T)
    squares += (rows**2).sum(axis=1)[:, None] + 1e-4
    squares += (centres**2).sum(axis=1)
    return np.asarray(np.sqrt(squares, out=squares))


def laplace_kernel(rows: Matrix, centres: Matrix) -> Matrix:
    distances = softened_distances(rows, centres)
    return np.asarray(np.exp(np.negative(distances, out=distances), out=distances))


@dataclass
class Network:
    """Layers with ReLU between them, on the inputs and their `ramps`."""

    ramps: Matrix
    weights: list[Matrix]
    biases: list[Matrix]

    def predict(self, X: Matrix) -> Matrix:
        signal = with_ramps(X, self.ramps)
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            signal = signal @ weights
            signal += bias
            np.maximum(signal, 0, out=signal)
        return np.asarray(signal @ self.weights[-1] + self.biases[-1])


def with_ramps(X: Matrix, ramps: Matrix) -> Matrix:
    """Each (column, low, high) adds an input that rises from -1/2 at low to 1/2 at high."""
    columns, low, high = ramps.T.astype(X.dtype)
    rising = (X[:, columns.astype(int)] - low) / (high - low)
    return np.hstack([X, rising.clip(0, 1, out=rising) - 0.5])


def on_grid(X: Matrix) -> Matrix:
    """Multiples of 1/256 multiply exactly, so that neighbours tie alike alone and in a batch."""
    return np.asarray(np.round(X * 256) / 256)
