"""k nearest neighbours: keep the rows, and let the nearest ones answer."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import validate_data

from foldwise.estimators.common import (
    Array,
    blocks,
    check_count,
    class_positions,
    new_rows,
    squared_lengths,
)


def nearest(queries: Array, rows: Array, k: int) -> Array:
    """The positions (queries, k) of the nearest rows, nearest first; the earlier row wins a tie.

    One matrix product gives rough distances, which rule out nearly every row. The few that
    remain are measured exactly, so that rounding never decides.
    """
    mean = rows.mean(axis=0)
    lengths = squared_lengths(rows - mean)
    # [q, 1]·[−2x, ‖x‖²] = ‖q − x‖² − ‖q‖², which puts the rows in the same order.
    left = np.column_stack([queries - mean, np.ones(len(queries))])
    right = np.vstack([-2 * (rows - mean).T, lengths])
    groups = min(len(rows), max(256, 4 * k))
    found = np.empty((len(queries), k), dtype=np.intp)
    for block in blocks(len(queries), len(rows)):
        rough = left[block] @ right
        # Each group's nearest is a different row, so the kth of those bounds the kth overall.
        grouped = rough[:, : len(rows) // groups * groups].reshape(len(rough), -1, groups)
        bound = np.partition(grouped.min(axis=1), k - 1)[:, k - 1]
        bound += 1e-11 * (np.abs(bound) + squared_lengths(left[block, :-1]))
        query, row = np.divmod(np.flatnonzero(rough <= bound[:, None]), len(rows))
        order = np.lexsort((squared_lengths(queries[block][query] - rows[row]), query))
        firsts = np.searchsorted(query, np.arange(len(rough)))
        found[block] = row[order][firsts[:, None] + np.arange(k)]
    return found


class Neighbours(BaseEstimator):
    """Fitting is only remembering: `rows_` (m, n) and their `answers_` (m,)."""

    def __init__(self, k: int = 5) -> None:
        self.k = k

    def neighbours(self, X: ArrayLike) -> Array:
        """The positions in `rows_` of each row's k nearest, by Euclidean distance."""
        return nearest(new_rows(self, X), self.rows_, self.k)

    def _remember(self, X: ArrayLike, y: ArrayLike) -> Array:
        check_count("k", self.k)
        self.rows_, answers = validate_data(self, X, y, dtype=np.float64, copy=True)
        if self.k > len(answers):
            raise ValueError(f"k is {self.k}, but n_samples = {len(answers)}; lower k.")
        return np.asarray(answers)


class NeighboursClassifier(ClassifierMixin, Neighbours):
    """The majority vote of the k nearest rows. A tied vote goes to the class that sorts first.

    >>> NeighboursClassifier(k=3).fit([[0], [1], [2], [9]], [0, 0, 1, 1]).predict([[2]])
    array([0])
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.classes_, self.answers_ = class_positions(self._remember(X, y))
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        found = self.neighbours(X)
        votes = np.zeros((len(found), len(self.classes_)))
        np.add.at(votes, (np.arange(len(found))[:, None], self.answers_[found]), 1)
        return votes / self.k

    def predict(self, X: ArrayLike) -> Array:
        winners = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])


class NeighboursRegressor(RegressorMixin, Neighbours):
    """The mean of the k nearest rows' values.

    >>> NeighboursRegressor(k=2).fit([[0], [1], [9]], [10, 20, 90]).predict([[0]])
    array([15.])
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.answers_ = self._remember(X, y).astype(float)
        return self

    def predict(self, X: ArrayLike) -> Array:
        found = self.neighbours(X)
        return np.asarray(self.answers_[found].mean(axis=1))
