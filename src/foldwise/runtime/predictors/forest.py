"""A forest of decision trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.predictor import Matrix, Predictor

PATHS_AT_ONCE = 100_000


@dataclass
class Forest(Predictor):
    """All trees' nodes in depth-first order: a left child follows its parent.

    A leaf is its own `right` child. `sums` has a row for each node, filled for leaves: its rows of
    each class, or its total of the target. `mass` is each node's weight, where rows had weights.
    """

    roots: Matrix
    feature: Matrix
    threshold: Matrix
    right: Matrix
    rows: Matrix
    sums: Any
    mass: Matrix | None = None

    def predict(self, X: Matrix) -> Matrix:
        X = np.ascontiguousarray(X, dtype=np.float32)
        step = max(1, PATHS_AT_ONCE // len(self.roots))
        leaves = [self._leaves(X[start : start + step]) for start in range(0, len(X), step)]
        return self.mean_of(np.concatenate(leaves))

    def work(self) -> Work:
        depth = np.log2(len(self.rows) / len(self.roots) + 1)
        return Work({"predict.forest_node": len(self.roots) * depth})

    def mean_of(self, leaves: Matrix) -> Matrix:
        """The mean over the trees of (rows, trees) leaves."""
        mass = self.rows if self.mass is None else self.mass
        weights = 1 / (mass[leaves].ravel() * float(len(self.roots)))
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
