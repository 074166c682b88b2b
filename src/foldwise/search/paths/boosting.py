"""scikit-learn's boosting: the stages of the longest fit are the shorter fits."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from foldwise.core.arrays import Array
from foldwise.search import checks
from foldwise.search.fold import FoldData, NotCovered
from foldwise.search.path import Path, Solution
from foldwise.search.settings import Estimator, Settings, configured, ordered


def solve(model: Estimator, settings: Settings, fold: FoldData) -> Iterator[Solution]:
    rounds = "max_iter" if hasattr(model, "max_iter") else "n_estimators"
    counts = ordered(settings, rounds)
    if len(counts) < 2:
        raise NotCovered("there is one round count")
    booster = configured(model, {rounds: counts[-1][1]}).fit(fold.X, fold.y)
    stages: dict[tuple[int, str], Iterator[tuple[int, Array]]] = {}
    latest: dict[tuple[int, str], tuple[int, Array]] = {}

    def respond(count: int, query: int, method: str) -> Array:
        key = query, method
        if key not in latest:
            stages[key] = enumerate(getattr(booster, f"staged_{method}")(fold.queries[query]()), 1)
            latest[key] = next(stages[key])
        # A fit that stopped early runs out of stages, as the shorter fit would have.
        while latest[key][0] < count and (stage := next(stages[key], None)):
            latest[key] = stage
        answer = np.array(latest[key][1])
        return (
            answer[:, 0] if method == "decision_function" and answer.shape[1:] == (1,) else answer
        )

    for position, count in counts:
        classes = getattr(booster, "classes_", None)
        yield Solution(position, model, partial(respond, count), classes=classes)


PATH = Path(
    "boosting",
    (
        "sklearn.GradientBoostingClassifier",
        "sklearn.GradientBoostingRegressor",
        "sklearn.HistGradientBoostingClassifier",
        "sklearn.HistGradientBoostingRegressor",
    ),
    solve,
    along={"n_estimators": checks.whole_from(1), "max_iter": checks.whole_from(1)},
    passes_on_others=True,
    gives_fitted=False,
)
