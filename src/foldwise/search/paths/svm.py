"""SVC and SVR: one kernel for each gamma, on which each C starts from the solution of the last."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.class_weight import compute_class_weight

from foldwise.core.arrays import Array
from foldwise.estimators.common import squared_lengths
from foldwise.search import checks
from foldwise.search.fold import FoldData, NotCovered
from foldwise.search.path import Path, Solution
from foldwise.search.settings import Estimator, Settings, grouped, ordered
from foldwise.search.solvers.kernels import QueryKernels, SvmKernel
from foldwise.search.solvers.support_vectors import Machine, SvmFitter

# Past this gamma |x|^2, libsvm's own kernel is visibly rounded, and only it can repeat that.
LARGEST_EXPONENT = 1e8


def solve(model: Estimator, settings: Settings, fold: FoldData) -> Iterator[Solution]:
    X = np.asarray(fold.matrix, dtype=float)
    by_gamma = grouped(settings, lambda setting: _gamma(model.kernel, setting["gamma"], X))
    classes, y = fold.labels if is_classifier(model) else (None, fold.values)
    weights = None
    if classes is not None:
        weights = compute_class_weight(model.class_weight, classes=classes, y=classes[y])
        if not (weights > 0).all():
            raise NotCovered("a class has no weight")
        # libsvm gathers the rows by class too.
        order = np.argsort(y, kind="stable")
        X, y = X[order], y[order]
    fitter = SvmFitter(model, y, weights)
    for gamma, group in by_gamma:
        if model.kernel == "rbf" and gamma * squared_lengths(X).max() > LARGEST_EXPONENT:
            continue
        kernel = SvmKernel(X, model.kernel, gamma, model.degree, model.coef0)
        for epsilon, same_epsilon in grouped(group, lambda setting: setting.get("epsilon", 0.0)):
            Cs = ordered(same_epsilon, "C")
            machines = fitter.fit(kernel, [C for _, C in Cs], epsilon)
            support = np.flatnonzero(sum(each.coefficients.any(axis=0) for each in machines))
            queries = QueryKernels(fold, kernel.on(support).of)
            for (position, _), machine in zip(Cs, machines, strict=False):
                machine = Machine(machine.coefficients[:, support], machine.intercepts)
                respond = partial(_respond, model, machine, classes, y[support], queries)
                yield Solution(position, model, respond, classes=classes)


def _gamma(kernel: str, gamma: Any, X: Array) -> float:
    if kernel == "linear":
        return 1.0
    if gamma == "scale":
        variance = X.var()
        return float(1 / (X.shape[1] * variance)) if variance else 1.0
    return float(1 / X.shape[1] if gamma == "auto" else gamma)


def _respond(
    model: Estimator,
    machine: Machine,
    classes: Array | None,
    codes: Array,
    queries: QueryKernels,
    query: int,
    method: str,
) -> Array:
    if classes is None or len(classes) == 2:
        parts = [block @ machine.coefficients[0] for block in queries.blocks(query)]
        values = np.concatenate(parts) + machine.intercepts[0]
        if classes is None or method == "decision_function":
            return np.asarray(values)
        return np.asarray(classes[(values >= 0).astype(int)])
    ends = np.searchsorted(codes, np.arange(len(classes) + 1))
    values = np.concatenate([_one_vs_one(machine, ends, block) for block in queries.blocks(query)])
    if method == "decision_function" and model.decision_function_shape == "ovo":
        return values
    # The votes are counted as libsvm and scikit-learn count them.
    first, second = (np.eye(len(classes))[each] for each in np.triu_indices(len(classes), 1))
    votes = (values > 0 if method == "predict" else values >= 0) @ (first - second) + second.sum(0)
    if method == "predict":
        return np.asarray(classes[votes.argmax(axis=1)])
    confidence = values @ (first - second)
    return np.asarray(votes + confidence / (3 * (np.abs(confidence) + 1)))


def _one_vs_one(machine: Machine, ends: Array, kernel: Array) -> Array:
    """Decision values as (rows, pairs of classes). `ends` divides the columns by class."""
    owns = map(slice, ends[:-1], ends[1:])
    by_class = np.array([machine.coefficients[:, own] @ kernel[:, own].T for own in owns])
    first, second = np.triu_indices(len(by_class), 1)
    return np.asarray(
        (by_class[first, second - 1] + by_class[second, first]).T + machine.intercepts
    )


PATH = Path(
    "svm",
    ("sklearn.SVC", "sklearn.SVR"),
    solve,
    along={
        "C": checks.positive,
        "gamma": checks.either(checks.one_of("scale", "auto"), checks.non_negative),
        "epsilon": checks.non_negative,
    },
    accepts={
        "kernel": checks.one_of("rbf", "linear", "poly"),
        "degree": checks.whole_from(1),
        "coef0": checks.between(-1e300, 1e300),
        "probability": checks.one_of("deprecated", False),
        "class_weight": lambda value: value in (None, "balanced") or isinstance(value, dict),
        "decision_function_shape": checks.one_of("ovr", "ovo"),
        "shrinking": checks.boolean,
        "cache_size": checks.positive,
        "random_state": checks.seed,
        "tol": checks.between(1e-300, 1e-2),
    },
    separable=("gamma", "epsilon"),
    gives_fitted=False,
)
