"""k-means: assign each row to its nearest centre, move each centre to its rows' mean, repeat."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, validate_data

from foldwise.estimators.common import (
    Array,
    blocks,
    check_choice,
    check_count,
    new_rows,
    squared_distances,
    squared_lengths,
)
from foldwise.estimators.descent import warn_unconverged


class KMeans(ClusterMixin, BaseEstimator):
    """Minimises the inertia Σᵢ ‖xᵢ − μ(xᵢ)‖², where μ(x) is the centre nearest to x.

    `init` is `"k-means++"`, `"random"` or the starting centres (k, n). The best of `n_init`
    starts is kept. A fit sets `cluster_centers_` (k, n), `labels_`, `inertia_` and
    `centre_history_` (iterations + 1, k, n).

    >>> KMeans(2, init=[[0], [1]]).fit([[0], [1], [8], [9]]).cluster_centers_.ravel()
    array([0.5, 8.5])
    """

    def __init__(
        self,
        n_clusters: int = 3,
        init: Any = "k-means++",
        n_init: int = 1,
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        for name in ("n_clusters", "n_init", "max_iter"):
            check_count(name, getattr(self, name))
        rows = validate_data(self, X, dtype=np.float64, order="C")
        if self.n_clusters > len(rows):
            raise ValueError(f"n_clusters is {self.n_clusters}, but n_samples = {len(rows)}.")
        self.mean_ = rows.mean(axis=0)
        rows = rows - self.mean_
        random = check_random_state(self.random_state)
        runs = (self._run(rows, self._start(rows, random)) for _ in range(self.n_init))
        self.inertia_, self.labels_, history, settled = min(runs, key=lambda run: run[0])
        self.centre_history_ = history + self.mean_
        self.cluster_centers_ = self.centre_history_[-1]
        self.n_iter_ = len(history) - 1
        if not settled:
            warn_unconverged(self.max_iter, "Raise max_iter or tol.")
        return self

    def predict(self, X: ArrayLike) -> Array:
        return _assign(new_rows(self, X) - self.mean_, self.cluster_centers_ - self.mean_)

    def _run(self, X: Array, centres: Array) -> tuple[float, Array, Array, bool]:
        history, small_move = [centres], self.tol * squared_lengths(X).sum() / X.size
        labels, settled = _assign(X, centres), False
        while not settled and len(history) <= self.max_iter:
            history.append(_move(X, labels, history[-1]))
            labels = _assign(X, history[-1])
            settled = np.sum((history[-1] - history[-2]) ** 2) <= small_move
        return float(_errors(X, labels, history[-1]).sum()), labels, np.array(history), settled

    def _start(self, X: Array, random: np.random.RandomState) -> Array:
        if not isinstance(self.init, str):
            if (centres := check_array(self.init)).shape != (self.n_clusters, X.shape[1]):
                raise ValueError(
                    f"init must hold {self.n_clusters} centres of {X.shape[1]} values."
                )
            return np.asarray(centres - self.mean_)
        check_choice("init", self.init, ("k-means++", "random"))
        if self.init == "random":
            return X[random.choice(len(X), self.n_clusters, replace=False)]
        # k-means++: draw a few rows, the far ones likelier, and keep the one that helps most.
        chosen = [random.randint(len(X))]
        gaps = squared_distances(X[chosen], X)[0]
        for _ in range(1, self.n_clusters):
            draws = random.uniform(size=3 + int(np.log(self.n_clusters))) * gaps.sum()
            drawn = np.searchsorted(gaps.cumsum()[:-1], draws)
            outcomes = np.minimum(gaps, squared_distances(X[drawn], X))
            best = outcomes.sum(axis=1).argmin()
            chosen.append(drawn[best])
            gaps = outcomes[best]
        return X[chosen]


def _assign(X: Array, centres: Array) -> Array:
    """argmin ‖x − μ‖² = argmin (‖μ‖² − 2x·μ)."""
    lengths, doubled = squared_lengths(centres), 2 * centres.T
    parts = blocks(len(X), len(centres), cells=2**15)
    return np.concatenate([(lengths - X[part] @ doubled).argmin(axis=1) for part in parts])


def _move(X: Array, labels: Array, centres: Array) -> Array:
    """Each cluster's mean. An empty cluster starts again at a row that is far from its centre."""
    k, m = len(centres), len(X)
    membership = sparse.csc_array((np.ones(m), labels, np.arange(m + 1)), shape=(k, m))
    sizes = np.bincount(labels, minlength=k)
    means = membership @ X / np.maximum(sizes, 1)[:, None]
    if len(empty := np.flatnonzero(sizes == 0)):
        errors = _errors(X, labels, means)
        farthest = np.argsort(-errors, kind="stable")[: len(empty)]
        # With fewer distinct rows than centres there is nowhere to go, so the centre stays.
        elsewhere = errors[farthest] > 1e-20 * squared_lengths(X[farthest])
        means[empty] = np.where(elsewhere[:, None], X[farthest], centres[empty])
    return np.asarray(means)


def _errors(X: Array, labels: Array, centres: Array) -> Array:
    """Each row's squared distance to its own centre."""
    return np.concatenate([squared_lengths(X[b] - centres[labels[b]]) for b in blocks(*X.shape)])
