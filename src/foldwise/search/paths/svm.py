"""SVC and SVR: one distance matrix, one kernel for each gamma, and libsvm on that kernel."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier

from foldwise.core.arrays import Array
from foldwise.search.fold import FoldData
from foldwise.search.path import (
    Path,
    Solution,
    between,
    either,
    non_negative,
    one_of,
    positive,
    whole_from,
)
from foldwise.search.settings import Estimator, Settings, configured, grouped, ordered, without
from foldwise.search.solvers.kernels import Kernels, QueryKernels

# Past this gamma |x|^2, libsvm's own kernel is visibly rounded, and only it can repeat that.
LARGEST_EXPONENT = 1e8


def walk(model: Estimator, settings: Settings, fold: FoldData) -> Iterator[Solution]:
    X = np.asarray(fold.matrix, dtype=float)
    classes, y = fold.labels if is_classifier(model) else (None, fold.values)
    if classes is not None and model.class_weight is not None:
        y = classes[y]  # The weights are keyed by label.
    widths = {at: _gamma(model.kernel, setting["gamma"], X) for at, setting in settings.items()}
    points = {at: {**setting, "gamma": widths[at]} for at, setting in settings.items()}
    by_gamma = grouped(points, lambda point: point["gamma"])
    kernels = Kernels(X, model.kernel, model.degree, model.coef0, reused=len(by_gamma) > 1)
    for gamma, group in by_gamma:
        if model.kernel == "rbf" and gamma * kernels.squared_norms.max() > LARGEST_EXPONENT:
            continue
        kernel = kernels.of_fitted_rows(gamma)
        queries = QueryKernels(fold, partial(kernels.of, gamma=gamma))
        for shared, chain in grouped(group, lambda point: without(point, ["C"])):
            for position, machine in _machines(model, shared, chain, kernel, y):
                respond = partial(_respond, machine, classes, queries)
                yield Solution(position, model, respond, classes=classes)


def _gamma(kernel: str, gamma: Any, X: Array) -> float:
    if kernel == "linear":
        return 1.0
    if gamma == "scale":
        variance = X.var()
        return float(1 / (X.shape[1] * variance)) if variance else 1.0
    return float(1 / X.shape[1] if gamma == "auto" else gamma)


def _machines(
    model: Estimator, shared: dict[str, Any], chain: Settings, kernel: Array, y: Array
) -> Iterator[tuple[int, Estimator]]:
    machine = None
    for position, C in ordered(chain, "C"):
        if machine is None or _reaches_bound(machine):
            machine = configured(model, {**shared, "C": C, "kernel": "precomputed"})
            with config_context(assume_finite=True):
                machine.fit(kernel, y)
        yield position, machine


def _reaches_bound(machine: Estimator) -> bool:
    """Once no multiplier is held back by C, a larger C has the same solution."""
    bound = machine.C * np.min(getattr(machine, "class_weight_", 1.0))
    return bool(np.abs(machine.dual_coef_).max(initial=0) >= bound * (1 - 1e-9))


def _respond(
    machine: Estimator, classes: Array | None, queries: QueryKernels, query: int, method: str
) -> Array:
    if classes is not None and len(classes) > 2:
        answers = np.concatenate([_vote(machine, block, method) for block in queries.blocks(query)])
        return classes[answers] if method == "predict" else answers
    weights = np.zeros(machine.shape_fit_[0])
    weights[machine.support_] = machine.dual_coef_[0]
    values = np.concatenate([block @ weights for block in queries.blocks(query)])
    values += machine.intercept_[0]
    if classes is None or method == "decision_function":
        return values
    return np.asarray(classes[(values >= 0).astype(int)])


def _vote(machine: Estimator, kernel: Array, method: str) -> Array:
    """The duels between each pair of classes, counted as libsvm and scikit-learn count them."""
    count = len(machine.n_support_)
    ends = np.cumsum(machine.n_support_)
    by_class = np.empty((count, count - 1, len(kernel)))
    for own, (start, end) in enumerate(zip(ends - machine.n_support_, ends, strict=True)):
        by_class[own] = machine.dual_coef_[:, start:end] @ kernel[:, machine.support_[start:end]].T
    first, second = np.triu_indices(count, 1)
    duels = (by_class[first, second - 1] + by_class[second, first]).T + machine.intercept_
    if method == "decision_function" and machine.decision_function_shape == "ovo":
        return np.asarray(duels)
    as_first, as_second = np.eye(count)[first], np.eye(count)[second]
    wins = duels > 0 if method == "predict" else duels >= 0
    votes = wins @ (as_first - as_second) + as_second.sum(axis=0)
    if method == "predict":
        return np.asarray(votes.argmax(axis=1))
    confidence = duels @ (as_first - as_second)
    return np.asarray(votes + confidence / (3 * (np.abs(confidence) + 1)))


PATH = Path(
    "svm",
    ("sklearn.SVC", "sklearn.SVR"),
    walk,
    along={
        "C": positive,
        "gamma": either(one_of("scale", "auto"), non_negative),
        "epsilon": non_negative,
    },
    accepts={
        "kernel": one_of("rbf", "linear", "poly"),
        "degree": whole_from(1),
        "probability": one_of("deprecated", False),
        "break_ties": one_of(False),
        "tol": between(0, 1e-2),
        "max_iter": one_of(-1),
    },
    passes_on_others=True,
    separable=("gamma", "epsilon"),
    gives_fitted=False,
    suits_threads=True,
)
