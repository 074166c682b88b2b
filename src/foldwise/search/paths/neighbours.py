"""Nearest neighbours: one query at the largest k serves every smaller one.

Where the k-th neighbour ties with the next and their targets differ, the answer depends on the
order in which scikit-learn met them. Those rows alone are put to the real estimator.
"""

from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import is_classifier

from foldwise.core.arrays import Array
from foldwise.search import checks
from foldwise.search.fold import FoldData, row_count, take_rows
from foldwise.search.path import Path, Solution
from foldwise.search.settings import Estimator, Setting, Settings, configured, grouped, ordered
from foldwise.search.threads import same_neighbours_as

# A few neighbours past the largest k show where most of its ties end.
LOOK_AHEAD = 4
# The metrics whose distances do not depend on k, to the last bit, but in a ball tree.
_EXACT_METRICS = ("minkowski", "euclidean", "manhattan", "chebyshev", "l1", "l2")


def solve(model: Estimator, settings: Settings, fold: FoldData) -> Iterator[Solution]:
    classes, targets = fold.labels if is_classifier(model) else (None, fold.values)
    rows = len(targets)
    possible = {at: setting for at, setting in settings.items() if setting["n_neighbors"] <= rows}
    # From half of the rows on, algorithm="auto" turns to brute force.
    for _, group in grouped(possible, lambda setting: int(setting["n_neighbors"]) >= rows // 2):
        counts = ordered(group, "n_neighbors")
        index = configured(model, {"n_neighbors": counts[-1][1]}).fit(fold.X, fold.y)
        queries = _NeighbourQueries(index, fold, targets, classes)
        for position, _ in counts:
            respond = partial(queries.respond, settings[position])
            fitted = partial(_under, index, settings[position])
            yield Solution(position, model, respond, fitted, classes)


def _under(index: Estimator, setting: Setting) -> Estimator:
    fitted = copy(index)
    vars(fitted).update(setting)
    return fitted


class _Neighbours:
    """The neighbours of one query. Arrays are (rank, row), so that the first k are contiguous."""

    def __init__(self, distances: Array, targets: Array, slack: float, is_whole: bool) -> None:
        self.distances, self.targets = distances, targets
        self._totals: dict[bool, tuple[int, Array]] = {}
        tied = distances[1:] <= distances[:-1] * (1 + slack)
        # in_doubt[k - 1] marks the rows whose k-th neighbour is in a run of ties with unlike
        # targets, or in one that may go on out of sight.
        doubt = tied & (targets[1:] != targets[:-1])
        if not is_whole:
            doubt[-1] = tied[-1]
        for rank in range(1, len(tied)):
            doubt[rank] |= doubt[rank - 1] & tied[rank]
        for rank in range(len(tied) - 2, -1, -1):
            doubt[rank] |= doubt[rank + 1] & tied[rank]
        self.in_doubt = np.vstack([doubt, np.zeros_like(doubt[:1])])
        self._slack = slack

    def weights(self, ranks: slice) -> Array:
        """Inverse distances; a row with exact matches gives the others no weight."""
        with np.errstate(divide="ignore"):
            inverse = 1 / self.distances[ranks]
        return np.where(self.distances[0] == 0, np.isinf(inverse), inverse)

    def totals(self, k: int, weighted: bool, class_count: int | None) -> Array:
        """Votes for each class, or the sums of targets and of weights. k must not decrease."""
        rows = self.targets.shape[1]
        done, totals = self._totals.get(weighted) or (0, np.zeros((class_count or 2, rows)))
        targets = self.targets[done:k]
        weights = self.weights(slice(done, k)) if weighted else np.ones(targets.shape)
        if class_count:
            np.add.at(totals.ravel(), (targets * rows + np.arange(rows)).ravel(), weights.ravel())
        else:
            totals += (targets * weights).sum(axis=0), weights.sum(axis=0)
        self._totals[weighted] = k, totals
        return totals

    def tied_count(self, k: int, rows: Array) -> Array:
        """How many of the first k neighbours of these rows tie with the k-th."""
        distances = self.distances[:k, rows]
        return np.asarray((distances * (1 + k * self._slack) >= distances[-1]).sum(axis=0))


class _NeighbourQueries:
    def __init__(
        self, index: Estimator, fold: FoldData, targets: Array, classes: Array | None
    ) -> None:
        self._index, self._fold, self._targets, self._classes = index, fold, targets, classes
        self._found: dict[int, _Neighbours] = {}

    def respond(self, setting: Setting, query: int, method: str) -> Array:
        k, weighted = setting["n_neighbors"], setting["weights"] == "distance"
        found = self._neighbours(query)
        again = np.flatnonzero(found.in_doubt[k - 1])
        if self._classes is None:
            sums, weights = found.totals(k, weighted, None)
            answers = sums / weights
        elif method == "predict_proba":
            votes = np.ascontiguousarray(found.totals(k, weighted, len(self._classes)).T)
            answers = votes / votes.sum(axis=1, keepdims=True)
        else:
            votes = found.totals(k, weighted, len(self._classes))
            answers = self._classes[votes.argmax(axis=0)]
            again = _undecided(found, votes, again, k, weighted)
        if len(again):
            rows = self._fold.queries[query]()
            with same_neighbours_as(row_count(rows), len(self._targets)):
                ask = getattr(_under(self._index, setting), method)
                distinct, copies = _distinct(rows, again)
                answers[again] = ask(take_rows(rows, distinct))[copies]
        return np.asarray(answers)

    def _neighbours(self, query: int) -> _Neighbours:
        if query not in self._found:
            index, rows = self._index, len(self._targets)
            count = min(index.n_neighbors + LOOK_AHEAD, rows)
            distances, positions = index.kneighbors(self._fold.queries[query](), count)
            is_exact = index.metric in _EXACT_METRICS and index.algorithm != "ball_tree"
            self._found[query] = _Neighbours(
                np.ascontiguousarray(distances.T),
                np.ascontiguousarray(self._targets[positions].T),
                slack=0.0 if is_exact and not index.metric_params else 1e-12,
                is_whole=count == rows,
            )
        return self._found[query]


def _distinct(rows: Any, chosen: Array) -> tuple[Array, Array]:
    """One of each kind among the chosen rows, and which of those each chosen row equals.

    A row that a table repeats many times ties with all its copies, and is slow to search for.
    """
    if len(chosen) < 20 or issparse(rows):
        return chosen, np.arange(len(chosen))
    cells = np.ascontiguousarray(take_rows(rows, chosen), dtype=float)
    _, first, copies = np.unique(
        cells.view(f"V{cells[0].nbytes}").ravel(), return_index=True, return_inverse=True
    )
    return chosen[first], copies


def _undecided(found: _Neighbours, votes: Array, tied: Array, k: int, weighted: bool) -> Array:
    """The rows whose winner could change with the choice among ties, or with rounding."""
    if not (weighted or len(tied)):
        return tied
    second, best = np.partition(votes, -2, axis=0)[-2:]
    uncertainty = 1e-12 * best if weighted else np.full(len(best), -1.0)
    weight = found.weights(slice(k - 1, k))[0, tied] if weighted else 1
    uncertainty[tied] = 2 * found.tied_count(k, tied) * weight + 1e-9 * best[tied]
    return np.flatnonzero(best - second <= uncertainty)


PATH = Path(
    "neighbours",
    ("sklearn.KNeighborsClassifier", "sklearn.KNeighborsRegressor"),
    solve,
    along={
        "n_neighbors": checks.whole_from(1),
        "weights": checks.one_of("uniform", "distance", None),
    },
    accepts={"metric": lambda metric: isinstance(metric, str) and metric != "precomputed"},
    passes_on_others=True,
    suits_threads=True,
)
