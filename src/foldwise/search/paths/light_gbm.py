"""LightGBM: the first k rounds of the longest fit are the fit of k rounds."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from foldwise.core.arrays import Array
from foldwise.search import checks
from foldwise.search.fold import FoldData, NotCovered
from foldwise.search.path import Path, Solution
from foldwise.search.settings import Estimator, Settings, configured, ordered

# LightGBM's other names for the number of rounds and the kind of boosting. Each overrides the
# parameter that the path reads.
_ALIASES = (
    *("num_iterations", "num_iteration", "n_iter", "max_iter", "nrounds", "num_boost_round"),
    *("num_tree", "num_trees", "num_round", "num_rounds", "boosting", "boost"),
)


def solve(model: Estimator, settings: Settings, fold: FoldData) -> Iterator[Solution]:
    counts = ordered(settings, "n_estimators")
    if len(counts) < 2:
        raise NotCovered("there is one round count")
    booster = configured(model, {"n_estimators": counts[-1][1]}).fit(fold.X, fold.y)

    def respond(count: int, query: int, method: str) -> Array:
        return np.asarray(getattr(booster, method)(fold.queries[query](), num_iteration=count))

    for position, count in counts:
        classes = getattr(booster, "classes_", None)
        yield Solution(position, model, partial(respond, count), classes=classes)


PATH = Path(
    "lightgbm",
    ("lightgbm.LGBMClassifier", "lightgbm.LGBMRegressor"),
    solve,
    along={"n_estimators": checks.whole_from(1)},
    # DART rescales its earlier trees as it goes.
    accepts={
        "boosting_type": checks.one_of("gbdt", "goss"),
        **dict.fromkeys(_ALIASES, checks.one_of()),
    },
    passes_on_others=True,
    gives_fitted=False,
)
