"""Every family that foldwise knows. Adding one takes one entry here."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from foldwise.families import classical, course
from foldwise.families.boosting import Boosting
from foldwise.families.family import Family
from foldwise.families.forest import ExtraTrees
from foldwise.families.kernel import LearnedKernel
from foldwise.families.network import SmallNetwork

_SHALLOW = partial(
    Boosting, reach=100, num_leaves=6, feature_fraction=0.3, lambda_l2=3, min_data_in_leaf=5
)
_RANDOMISED = partial(
    Boosting, reach=80, num_leaves=40, feature_fraction=0.8, extra_trees=True, min_data_in_leaf=4
)
_DEEP = partial(Boosting, reach=25, num_leaves=127, feature_fraction=0.45, lambda_l2=1)
_RAMPED = partial(SmallNetwork, ramps=8, dropout=0.15)

_FAMILIES = [
    Family("linear", classical.linear, "linear", 0, 0.03, only="regression"),
    Family("lasso", classical.lasso, "linear", 1, only="regression"),
    Family("ridge", classical.ridge, "linear", 2, 0.1, only="regression"),
    Family("logistic_l1", classical.logistic_l1, "linear", 1, only="classification"),
    Family("logistic", classical.logistic, "linear", 2, 0.1, only="classification"),
    Family("linear_svm", classical.linear_svm, "linear", 3, 0.02),
    Family("pca", classical.pca, "linear", 3, 0.02),
    Family("spline", classical.spline, "smooth", 4, 0.08),
    Family("polynomial", classical.polynomial, "smooth", 5),
    Family("knn", classical.knn, "smooth", 6, 0.03),
    Family("gaussian", classical.gaussian, "smooth", 7, 0.04),
    Family("svm", classical.svm, "smooth", 7, 0.15),
    Family("kernel", LearnedKernel, "smooth", 8, 0.2),
    Family("forest", ExtraTrees, "forest", 9, 0.12),
    Family("lightgbm", Boosting, "trees", 10, 0.3),
    Family("lightgbm_shallow", _SHALLOW, "trees", 10, 0.15),
    Family("lightgbm_random", _RANDOMISED, "trees", 10, 0.25),
    Family("lightgbm_deep", _DEEP, "trees", 10, 0.3, after="lightgbm"),
    Family("network", SmallNetwork, "smooth", 11, 0.25),
    Family("network_ramps", _RAMPED, "smooth", 11, 0.25, after="network"),
]
_ON_LOGARITHMS = ("spline", "kernel", "lightgbm_shallow")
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
            reach=between(20, 80),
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
        )
        yield replace(FAMILIES["lightgbm"], name=f"lightgbm_{number}", build=boosting)
        yield replace(FAMILIES["network"], name=f"network_{number}", build=network)
        yield replace(FAMILIES["kernel"], name=f"kernel_{number}", build=kernel)
