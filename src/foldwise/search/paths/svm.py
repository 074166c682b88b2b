"""SVC and SVR: one kernel for each gamma, on which each C starts from the solution of the last."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.class_weight import compute_class_weight

from foldwise.core.arrays import Array
from foldwise.estimators.common import squared_lengths
from foldwise.estimators.svm_kernel import SvmKernel
from foldwise.search import checks
from foldwise.search.fold import FoldData, NotCovered
from foldwise.search.path import Path, Solution
from foldwise.search.settings import Estimator, Settings, grouped, ordered
from foldwise.search.solvers.kernels import QueryKernels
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
        on_all = _Predictor(model, fold, kernel, classes, y, np.arange(len(y)))
        for epsilon, same_epsilon in grouped(group, lambda setting: setting.get("epsilon", 0.0)):
            Cs = ordered(same_epsilon, "C")
            machines = fitter.fit(kernel, [C for _, C in Cs], epsilon)
            support = np.flatnonzero(sum(each.coefficients.any(axis=0) for each in machines))
            on_support = _Predictor(model, fold, kernel, classes, y, support)
            for (position, C), machine in zip(Cs, machines, strict=False):
                # Nothing is fitted until the first machine is asked for.
                by_libsvm = cache(partial(next, fitter.by_libsvm(kernel, [C], epsilon), None))
                respond = partial(_respond, machine, on_support, by_libsvm, on_all)
                yield Solution(position, model, respond, classes=classes)


def _gamma(kernel: str, gamma: Any, X: Array) -> float:
    if kernel == "linear":
        return 1.0
    if gamma == "scale":
        variance = X.var()
        return float(1 / (X.shape[1] * variance)) if variance else 1.0
    return float(1 / X.shape[1] if gamma == "auto" else gamma)


class _Predictor:
    """Predicts with machines whose support vectors are among the fitted `rows`."""

    def __init__(
        self,
        model: Estimator,
        fold: FoldData,
        kernel: SvmKernel,
        classes: Array | None,
        y: Array,
        rows: Array,
    ) -> None:
        self._model, self._classes, self._codes, self._rows = model, classes, y[rows], rows
        self._kernels = QueryKernels(fold, kernel.on(rows).of)

    def respond(self, machine: Machine, query: int, method: str) -> Array:
        classes, coefficients = self._classes, machine.coefficients[:, self._rows]
        parts = [self._sums(coefficients, block) for block in self._kernels.blocks(query)]
        values = np.concatenate(parts) + machine.intercepts
        if classes is None or len(classes) == 2:
            if classes is None or method == "decision_function":
                return np.asarray(values[:, 0])
            return np.asarray(classes[(values[:, 0] >= 0).astype(int)])
        if method == "decision_function" and self._model.decision_function_shape == "ovo":
            return np.asarray(values)
        # The votes are counted as libsvm and scikit-learn count them.
        first, second = (np.eye(len(classes))[each] for each in np.triu_indices(len(classes), 1))
        wins = values > 0 if method == "predict" else values >= 0
        votes = wins @ (first - second) + second.sum(axis=0)
        if method == "predict":
            return np.asarray(classes[votes.argmax(axis=1)])
        confidence = values @ (first - second)
        return np.asarray(votes + confidence / (3 * (np.abs(confidence) + 1)))

    def _sums(self, coefficients: Array, kernel: Array) -> Array:
        """The decision values without their intercepts, as (rows, pairs of classes)."""
        if len(coefficients) == 1:
            return np.asarray(kernel @ coefficients.T)
        ends = np.searchsorted(self._codes, np.arange(len(coefficients) + 2))
        owns = map(slice, ends[:-1], ends[1:], strict=True)
        by_class = np.array([coefficients[:, own] @ kernel[:, own].T for own in owns])
        first, second = np.triu_indices(len(by_class), 1)
        return np.asarray((by_class[first, second - 1] + by_class[second, first]).T)


def _respond(
    machine: Machine,
    on_support: _Predictor,
    by_libsvm: Callable[[], Machine | None],
    on_all: _Predictor,
    query: int,
    method: str,
) -> Array:
    """Predict with the machine, or with libsvm's where the answer depends on the solver."""
    depends = machine.has_own_intercept or (machine.has_own_order and method == "decision_function")
    if depends and (plain := by_libsvm()):
        return on_all.respond(plain, query, method)
    return on_support.respond(machine, query, method)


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
