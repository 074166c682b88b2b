"""Forests: trees are seeded in turn, so the first k of a large forest are the forest of k."""

from collections.abc import Iterator
from copy import copy
from functools import partial

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_array

from foldwise.core.arrays import Array
from foldwise.search import checks
from foldwise.search.fold import FoldData, NotCovered
from foldwise.search.path import Path, Solution
from foldwise.search.settings import Estimator, Settings, configured, ordered


def solve(model: Estimator, settings: Settings, fold: FoldData) -> Iterator[Solution]:
    counts = ordered(settings, "n_estimators")
    if len(counts) < 2 or np.ndim(fold.y) != 1:
        raise NotCovered("there is one tree count, or more than one target")
    forest = configured(model, {"n_estimators": counts[-1][1]}).fit(fold.X, fold.y)
    classes = forest.classes_ if is_classifier(model) else None
    sums: dict[int, tuple[int, Array, Array | float]] = {}

    def respond(count: int, query: int, method: str) -> Array:
        if query not in sums:
            rows = fold.queries[query]()
            _first_trees(forest, 1).predict(rows)  # The forest judges the rows; its trees need not.
            rows = check_array(rows, dtype=np.float32, accept_sparse="csr", ensure_all_finite=False)
            sums[query] = 0, rows, 0.0
        done, rows, total = sums[query]
        for tree in forest.estimators_[done:count]:
            ask = tree.predict if classes is None else tree.predict_proba
            total = total + ask(rows, check_input=False)
        sums[query] = count, rows, total
        mean = np.asarray(total) / count
        if classes is not None and method == "predict":
            return np.asarray(classes[mean.argmax(axis=1)])
        return np.asarray(mean)

    for position, count in counts:
        fitted = partial(_first_trees, forest, count)
        yield Solution(position, model, partial(respond, count), fitted, classes)


def _first_trees(forest: Estimator, count: int) -> Estimator:
    smaller = copy(forest)
    smaller.n_estimators, smaller.estimators_ = count, forest.estimators_[:count]
    return smaller


PATH = Path(
    "forest",
    (
        "sklearn.RandomForestClassifier",
        "sklearn.RandomForestRegressor",
        "sklearn.ExtraTreesClassifier",
        "sklearn.ExtraTreesRegressor",
    ),
    solve,
    along={"n_estimators": checks.whole_from(1)},
    accepts={"oob_score": checks.one_of(False)},
    passes_on_others=True,
)
