"""Every family that foldwise knows. Adding one takes one entry here."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from foldwise.families import classical, course
from foldwise.families.boosting import Boosting
from foldwise.families.family import Family
from foldwise.families.forest import ExtraTrees
from foldwise.families.kernel import LearnedKernel
from foldwise.families.learner import Shape
from foldwise.families.network import SmallNetwork

SMALL_TABLE = 2500
_BAGGED: dict[str, Any] = {
    "bagging_freq": 1,
    "bagging_fraction": 0.75,
    "lambda_l2": 2,
    "total_rate": 60,
}


def _lightgbm(shape: Shape) -> Boosting:
    if shape.rows < SMALL_TABLE:
        by_node: dict[str, Any] = {"feature_fraction": 1, "feature_fraction_bynode": 0.35}
        return Boosting(shape, num_leaves=16, path_smooth=3, **by_node, **_BAGGED)
    return Boosting(shape, num_leaves=31 if shape.rows < 50_000 else 63)


def _lightgbm_deep(shape: Shape) -> Boosting:
    if shape.rows < 2 * SMALL_TABLE:
        by_node: dict[str, Any] = {
            "feature_fraction": 0.9,
            "feature_fraction_bynode": 0.5,
            "max_bin": 127,
        }
        return Boosting(shape, num_leaves=40, max_depth=7, min_data_in_leaf=4, **by_node, **_BAGGED)
    return Boosting(shape, total_rate=25, num_leaves=127, feature_fraction=0.5, lambda_l2=1)


def _network(shape: Shape) -> SmallNetwork:
    if shape.rows < SMALL_TABLE / 2:
        return SmallNetwork(shape, dropout=0.35, decay=0.5)
    return SmallNetwork(shape, hidden=(128, 128, 128), dropout=0.05, rate=6e-3, decay=0.2)


_SHALLOW = partial(
    Boosting, total_rate=100, num_leaves=6, feature_fraction=0.3, lambda_l2=3, min_data_in_leaf=5
)
_RANDOMISED = partial(
    Boosting,
    total_rate=100,
    num_leaves=24,
    feature_fraction=0.7,
    extra_trees=True,
    min_data_in_leaf=4,
)
_BY_COLUMN = partial(LearnedKernel, passes=3, power=0.5, by_column=True)
_RAMPED = partial(SmallNetwork, ramps=8, dropout=0.15, rate=5e-3)

_FAMILIES = [
    Family("linear", classical.linear, "linear", 0, 0.03, only="regression"),
    Family("lasso", classical.lasso, "linear", 1, 0.1, only="regression"),
    Family("ridge", classical.ridge, "linear", 2, 0.1, only="regression"),
    Family("logistic_l1", classical.logistic_l1, "linear", 1, 0.1, only="classification"),
    Family("logistic", classical.logistic, "linear", 2, 0.1, only="classification"),
    Family("linear_svm", classical.linear_svm, "linear", 3, 0.02),
    Family("pca", classical.pca, "linear", 3, 0.02),
    Family("spline", classical.spline, "smooth", 4, 0.08),
    Family("polynomial", classical.polynomial, "smooth", 5),
    Family("knn", classical.knn, "smooth", 6, 0.03),
    Family("gaussian", classical.gaussian, "smooth", 7, 0.04),
    Family("svm", classical.svm, "smooth", 7, 0.15),
    Family("kernel", LearnedKernel, "smooth", 8, 0.15),
    Family("kernel_columns", _BY_COLUMN, "smooth", 8, 0.15),
    Family("forest", ExtraTrees, "forest", 9, 0.12),
    Family("forest_smooth", partial(ExtraTrees, columns=0.35), "smooth", 9, 0.1, after="forest"),
    Family("lightgbm", _lightgbm, "trees", 10, 0.3),
    Family("lightgbm_shallow", _SHALLOW, "trees", 10, 0.14),
    Family("lightgbm_deep", _lightgbm_deep, "trees", 10, 0.3),
    Family("lightgbm_random", _RANDOMISED, "trees", 10, 0.25, after="lightgbm"),
    Family("network", _network, "smooth", 11, 0.22),
    Family("network_ramps", _RAMPED, "smooth", 11, 0.18),
]
_ON_LOGARITHMS = ("ridge", "kernel_columns", "lightgbm_shallow")
_FAMILIES += [
    replace(family, name=f"{family.name}_log", only="regression", log_target=True)
    for family in _FAMILIES
    if family.name in _ON_LOGARITHMS
]
_course = partial(Family, encoder="linear", by_default=False)
_FAMILIES += [
    _course("LeastSquares", course.least_squares, complexity=2, only="regression"),
    _course("Logistic", course.logistic, complexity=2, only="classification"),
    _course("NeighboursRegressor", course.neighbours, complexity=6, only="regression"),
    _course("NeighboursClassifier", course.neighbours, complexity=6, only="classification"),
    _course("SupportVectorMachine", course.support_vectors, complexity=7, only="classification"),
]
FAMILIES = {family.name: family for family in _FAMILIES}


def further_families(seed: int) -> Iterator[Family]:
    """An endless seeded supply of variants, for a generous `--budget`."""
    random = np.random.default_rng(seed)

    def between(low: float, high: float) -> float:
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    for number in count(2):
        boosting = partial(
            Boosting,
            total_rate=between(20, 80),
            num_leaves=round(between(4, 200)),
            min_data_in_leaf=round(between(2, 60)),
            feature_fraction=between(0.2, 1),
            lambda_l2=between(0.01, 20),
            extra_trees=bool(random.random() < 0.4),
        )
        network = partial(
            SmallNetwork,
            hidden=(round(between(96, 256)),) * int(random.integers(2, 4)),
            ramps=int(random.choice([0, 4, 12])),
            dropout=between(0.02, 0.4),
            rate=between(1e-3, 8e-3),
            decay=between(0.01, 0.5),
        )
        kernel = partial(
            LearnedKernel,
            passes=int(random.integers(4)),
            width=between(0.5, 6),
            power=between(0.25, 0.5),
            by_column=bool(random.random() < 0.5),
        )
        yield replace(FAMILIES["lightgbm"], name=f"lightgbm_{number}", build=boosting)
        yield replace(FAMILIES["network"], name=f"network_{number}", build=network)
        yield replace(FAMILIES["kernel"], name=f"kernel_{number}", build=kernel)
