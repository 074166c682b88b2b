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
from foldwise.families.gaussian_process import WarpedProcess
from foldwise.families.glm import GeneralisedLinear
from foldwise.families.kernel import LearnedKernel
from foldwise.families.learner import Shape
from foldwise.families.network import SmallNetwork
from foldwise.families.suitability import POWERS

SMALL_TABLE, WIDE_TABLE = 2500, 40
_BAGGED: dict[str, Any] = {
    "bagging_freq": 1,
    "bagging_fraction": 0.75,
    "lambda_l2": 2,
    "total_rate": 60,
}


def _lightgbm(shape: Shape, power: float | None = None) -> Boosting:
    if shape.rows < SMALL_TABLE:
        by_node: dict[str, Any] = {"feature_fraction": 1, "feature_fraction_bynode": 0.35}
        return Boosting(shape, power=power, num_leaves=16, path_smooth=3, **by_node, **_BAGGED)
    return Boosting(shape, power=power, num_leaves=31 if shape.rows < 50_000 else 63)


def _lightgbm_deep(shape: Shape) -> Boosting:
    if shape.rows < 2 * SMALL_TABLE:
        by_node: dict[str, Any] = {
            "feature_fraction": 0.9,
            "feature_fraction_bynode": 0.5,
            "max_bin": 127,
        }
        return Boosting(shape, num_leaves=40, max_depth=7, min_data_in_leaf=4, **by_node, **_BAGGED)
    return Boosting(shape, total_rate=25, num_leaves=127, feature_fraction=0.5, lambda_l2=1)


def _generated(shape: Shape) -> Boosting:
    """Without a bound, a target with little noise would double the model's size for little."""
    rounds = 1000 if shape.rows < 2 * SMALL_TABLE else 1600
    return Boosting(
        shape, 50, most_rounds=rounds, feature_fraction=0.4, extra_trees=True, lambda_l2=3
    )


def _generated_shallow(shape: Shape) -> Boosting:
    trees: dict[str, Any] = {"num_leaves": 12, "feature_fraction": 0.3}
    if shape.rows < SMALL_TABLE:
        trees |= {
            "num_leaves": 8,
            "min_data_in_leaf": 15,
            "bagging_freq": 1,
            "bagging_fraction": 0.7,
        }
    return Boosting(shape, 30, most_rounds=1000, lambda_l2=5, **trees)


def _network(shape: Shape) -> SmallNetwork:
    if shape.rows < SMALL_TABLE:
        return SmallNetwork(shape, hidden=(96, 96), waves=8, highest=4)
    return SmallNetwork(shape, waves=16)


def _network_ramps(shape: Shape) -> SmallNetwork:
    """For noisy targets: the fewer the rows, the more it is held back."""
    decay = float(np.clip(2 * (700 / shape.rows) ** 0.6, 0.1, 2.5))
    return SmallNetwork(
        shape, hidden=(64, 64), ramps=8, dropout=0.2, rate=5e-3, decay=decay, sparsity=decay / 20
    )


def _network_smooth(shape: Shape) -> SmallNetwork:
    """For targets with little noise."""
    hidden = (96, 96) if shape.rows < SMALL_TABLE else (128, 128, 128)
    return SmallNetwork(shape, hidden=hidden, ramps=8, rate=6e-3, decay=0.08, sparsity=0)


def _network_generated(shape: Shape) -> SmallNetwork:
    if shape.rows < SMALL_TABLE:
        return _network_ramps(shape)
    return SmallNetwork(shape, hidden=(96, 96), ramps=4, dropout=0.1, rate=5e-3)


def _process(shape: Shape) -> WarpedProcess:
    """Every column brings parameters, so a wide table gets fewer kernels and a firmer prior."""
    prior = float(np.clip((shape.width / 18) ** 2, 1, 10))
    if shape.width <= WIDE_TABLE:
        return WarpedProcess(shape, smooth=(True, False, True), prior=prior)
    return WarpedProcess(replace(shape, seconds=shape.seconds / 3), (True, False), prior=prior)


_SHALLOW = partial(
    Boosting, total_rate=100, num_leaves=6, feature_fraction=0.3, lambda_l2=3, min_data_in_leaf=5
)
_RANDOMISED = partial(
    Boosting,
    total_rate=80,
    num_leaves=48,
    max_depth=8,
    feature_fraction=1,
    extra_trees=True,
    min_data_in_leaf=3,
    lambda_l2=3,
)
_BY_COLUMN = partial(LearnedKernel, passes=3, exponent=0.5, by_column=True)
_after_generated = partial(Family, after="lightgbm_generated")
_regressor = partial(Family, only="regression")
_classifier = partial(Family, only="classification")

_FAMILIES = [
    _regressor("linear", classical.linear, "linear", 0, 0.02, by_default=False),
    _regressor("lasso", classical.lasso, "linear", 1, 0.06),
    _regressor("ridge", classical.ridge, "linear", 2, 0.06, essential=0.05),
    _classifier("logistic_l1", classical.logistic_l1, "linear", 1, 0.06),
    _classifier("logistic", classical.logistic, "linear", 2, 0.06, essential=0.05),
    _regressor("ridge_text", classical.ridge, "text", 3, 0.1, essential=0.1),
    _classifier("logistic_text", classical.logistic, "text", 3, 0.1, essential=0.1),
    Family("linear_svm", classical.linear_svm, "linear", 3, 0.02, by_default=False),
    Family("pca", classical.pca, "linear", 3, 0.02, by_default=False),
    Family("spline", classical.spline, "smooth", 4, 0.05),
    Family("polynomial", classical.polynomial, "smooth", 5, 0.02, by_default=False),
    Family("knn", classical.knn, "smooth", 6, 0.02, by_default=False),
    Family("gaussian", classical.gaussian, "smooth", 7, 0.03, by_default=False),
    Family("svm", classical.svm, "smooth", 7, 0.05, by_default=False),
    Family("kernel", LearnedKernel, "smooth", 8, 0.08),
    Family("kernel_columns", _BY_COLUMN, "smooth", 8, 0.08),
    Family("process", _process, "smooth", 8, 0.25),
    Family("forest", ExtraTrees, "forest", 9, 0.08),
    Family("forest_smooth", partial(ExtraTrees, columns=0.35), "smooth", 9, 0.07, by_default=False),
    Family("lightgbm", _lightgbm, "trees", 10, 0.15, essential=0.4),
    Family("lightgbm_shallow", _SHALLOW, "trees", 10, 0.08),
    Family("lightgbm_deep", _lightgbm_deep, "trees", 10, 0.15, after="lightgbm"),
    Family("lightgbm_random", _RANDOMISED, "trees", 10, 0.15),
    Family("lightgbm_generated", _generated, "generated", 10, 0.25),
    _after_generated("lightgbm_generated_shallow", _generated_shallow, "generated", 10, 0.1),
    Family("network", _network, "smooth", 11, 0.2, essential=0.3),
    Family("network_ramps", _network_ramps, "smooth", 11, 0.08),
    Family("network_smooth", _network_smooth, "smooth", 11, 0.2, after="network"),
    _after_generated("network_generated", _network_generated, "smooth_generated", 11, 0.12),
]
_ON_LOGARITHMS = {
    "ridge": False,
    "kernel_columns": False,
    "lightgbm_shallow": True,
    "network": True,
}
_FAMILIES += [
    replace(
        family,
        name=f"{family.name}_log",
        only="regression",
        log_target=True,
        by_default=_ON_LOGARITHMS[family.name],
        essential=0,
    )
    for family in _FAMILIES
    if family.name in _ON_LOGARITHMS
]
for _name, _power in POWERS.items():
    _on_log_link = partial(_regressor, power=_power)
    _FAMILIES += [
        _on_log_link(
            _name, partial(GeneralisedLinear, power=_power), "linear", 2, 0.08, essential=0.05
        ),
        _on_log_link(
            f"lightgbm_{_name}", partial(_lightgbm, power=_power), "trees", 10, 0.15, essential=0.3
        ),
        _on_log_link(
            f"lightgbm_shallow_{_name}",
            partial(_SHALLOW, power=_power),
            "trees",
            10,
            0.08,
            after=f"lightgbm_{_name}",
        ),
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


def further_families(seed: int, power: float | None) -> Iterator[Family]:
    """An endless seeded supply of variants, for a generous `--budget`.

    `power` puts the boosted ones on a log link.
    """
    random = np.random.default_rng(seed)

    def between(low: float, high: float) -> float:
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    def boosting() -> partial[Boosting]:
        return partial(
            Boosting,
            total_rate=between(20, 80),
            power=power,
            num_leaves=round(between(4, 200)),
            min_data_in_leaf=round(between(2, 60)),
            feature_fraction=between(0.2, 1),
            lambda_l2=between(0.01, 20),
            extra_trees=bool(random.random() < 0.5),
        )

    def network() -> partial[SmallNetwork]:
        embedding: dict[str, Any] = {str(random.choice(["ramps", "waves"])): round(between(4, 20))}
        return partial(
            SmallNetwork,
            hidden=(round(between(64, 192)),) * int(random.integers(2, 4)),
            **embedding,
            highest=between(3, 40),
            dropout=float(random.choice([0, 0.05, 0.2])),
            rate=between(4e-3, 1.5e-2),
            decay=between(0.05, 2),
            sparsity=between(0.003, 0.1),
        )

    for number in count(2):
        process = partial(
            WarpedProcess,
            smooth=tuple((random.random(random.integers(2, 4)) < 0.5).tolist()),
            mixing=between(0.03, 0.3),
            prior=between(0.7, 12),
        )
        variants: dict[str, Any] = {"lightgbm": boosting(), "lightgbm_generated": boosting()}
        others: dict[str, Any] = {
            "network": network(),
            "network_generated": network(),
            "process": process,
        }
        for name, build in (variants | others).items():
            link = power if name in variants else None
            yield replace(FAMILIES[name], name=f"{name}_{number}", build=build, power=link)
