"""Logistic regression, L2 to L1, binary and multinomial: each solution starts the next."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from foldwise.core.arrays import Array
from foldwise.search import checks
from foldwise.search.fold import FoldData, NotCovered
from foldwise.search.linear import as_if_fitted
from foldwise.search.path import Path, Solution
from foldwise.search.settings import Estimator, Setting, Settings, grouped
from foldwise.search.solvers.descent import descend_path
from foldwise.search.solvers.logistic_loss import LogLoss, Penalty, probabilities

# The default of C, which scikit-learn 1.10 replaced with alpha = 1 / C.
UNSET = "deprecated"
ELASTIC_SOLVERS = ("auto", "newton-cd", "newton-cd-gram", "saga")


def solve(model: Estimator, settings: Settings, fold: FoldData) -> Iterator[Solution]:
    classes, codes = fold.labels
    # liblinear treats the intercept as one more penalised column.
    is_liblinear = model.solver == "liblinear"
    if is_liblinear and len(classes) > 2:
        raise NotCovered("liblinear takes two classes")
    has_free_intercept = model.fit_intercept and not is_liblinear
    loss = LogLoss(
        fold.matrix, codes, len(classes), intercept=model.fit_intercept, centre=has_free_intercept
    )
    is_penalised = np.append(np.ones(loss.columns), not has_free_intercept)
    start = np.zeros(loss.shape)
    if has_free_intercept:
        logs = np.log(loss.shares)
        start[:, -1] = logs[1] - logs[0] if len(classes) == 2 else logs - logs.mean()
    for l1_ratio, group in grouped(settings, lambda setting: setting["l1_ratio"]):
        if not (
            l1_ratio == 0 or model.solver in ELASTIC_SOLVERS or (l1_ratio == 1 and is_liblinear)
        ):
            continue  # The solver refuses this penalty, and the plain fit says so.
        alphas = {at: alpha for at, setting in group.items() if (alpha := _alpha(setting))}
        positions = sorted(alphas, key=alphas.__getitem__, reverse=True)
        strengths = [is_penalised * (alphas[at] / loss.rows) for at in positions]
        penalties = [Penalty(l1_ratio * each, (1 - l1_ratio) * each) for each in strengths]
        found = descend_path(loss, start, penalties, model.tol, max(model.max_iter, 1000))
        for position, (weights, steps) in zip(positions, found, strict=True):
            if weights is None:
                continue
            coefficients, intercepts = (
                np.array(part, dtype=fold.matrix.dtype) for part in loss.uncentred(weights)
            )
            fitted = as_if_fitted(
                model,
                settings[position],
                fold,
                classes_=classes,
                coef_=coefficients,
                intercept_=intercepts,
                n_iter_=np.array([steps], dtype=np.int32),
                solver_=_solver(model.solver, l1_ratio, fold.matrix),
            )
            respond = partial(_respond, fold, coefficients, intercepts)
            yield Solution(position, model, respond, fitted, classes)


def _alpha(setting: Setting) -> float | None:
    """None where both names are set, which the plain fit refuses."""
    if setting["C"] == UNSET:
        return float(setting["alpha"])
    return 1 / float(setting["C"]) if setting["alpha"] == 1 else None


def _solver(asked: str, l1_ratio: float, X: Array) -> str:
    if asked != "auto":
        return asked
    return "lbfgs" if l1_ratio == 0 else "newton-cd-gram" if len(X) >= X.shape[1] else "newton-cd"


def _respond(
    fold: FoldData, coefficients: Array, intercepts: Array, query: int, method: str
) -> Array:
    scores = coefficients @ fold.query_matrix(query).T + intercepts[:, None]
    is_binary = len(scores) == 1
    if method == "predict":
        named = (scores[0] > 0).astype(int) if is_binary else scores.argmax(axis=0)
        return np.asarray(fold.labels[0][named])
    if method == "decision_function":
        return np.asarray(scores[0] if is_binary else scores.T)
    probs = probabilities(scores)
    return (np.vstack([1 - probs, probs]) if is_binary else probs).T


PATH = Path(
    "logistic",
    ("sklearn.LogisticRegression",),
    solve,
    along={
        "alpha": checks.positive,
        "C": checks.either(checks.one_of(UNSET), checks.positive),
        "l1_ratio": checks.between(0, 1),
    },
    accepts={
        "solver": checks.one_of(
            "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", *ELASTIC_SOLVERS
        ),
        "fit_intercept": checks.boolean,
        "warm_start": checks.boolean,
        "random_state": checks.seed,
        # A fit that is stopped early on purpose depends on its solver and where it started.
        "tol": checks.between(0, 1e-3),
        "max_iter": checks.whole_from(100),
    },
    separable=("l1_ratio",),
    suits_threads=True,
)
