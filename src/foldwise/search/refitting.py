"""Fit the winner on all rows, behind the leading steps that no setting touches."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from foldwise.search.fold import FoldData, row_count
from foldwise.search.path import Failure
from foldwise.search.paths import path_for
from foldwise.search.settings import Estimator, Setting, Settings, configured
from foldwise.search.split_job import SharedInputs
from foldwise.search.threads import blas_limited
from foldwise.search.walking import (
    Steps,
    can_take_apart,
    fit_model,
    fit_transformer,
    is_skipped,
    solve,
)

# Past this, sending the transformed rows back from a worker costs too much memory.
MOST_ROWS_IN_HEAD = 100_000


@dataclass(frozen=True)
class Head:
    """The leading steps of a pipeline, fitted on all rows, and what they made of those rows."""

    steps: Steps
    X: Any


def head_length(
    estimator: Estimator, settings: Settings, X: Any, fit_params: dict[str, Any]
) -> int:
    if fit_params or row_count(X) > MOST_ROWS_IN_HEAD:
        return 0
    if not can_take_apart(estimator, settings, {}):
        return 0
    touched = {key.partition("__")[0] for setting in settings.values() for key in setting}
    names = [name for name, _ in estimator.steps]
    return min(names.index(name) for name in {*touched, names[-1]})


def fit_head(search: SharedInputs, length: int) -> Head | None:
    """None on a failure, which the ordinary refit then meets and raises."""
    fold, pipeline = FoldData(search.X, search.y, []).copied(), search.estimator
    steps = [(name, step if is_skipped(step) else clone(step)) for name, step in pipeline.steps]
    try:
        for _, step in steps[:length]:
            fold = fit_transformer(step, fold, {})
    except Exception:  # noqa: BLE001
        return None
    return Head(steps[:length], fold.X)


def refitted(
    estimator: Estimator, setting: Setting, fold: FoldData, head: Head | None
) -> Estimator:
    model = configured(estimator, setting)
    if head is None:
        return _fit(model, fold)
    tail = _fit(Pipeline(model.steps[len(head.steps) :]), FoldData(head.X, fold.y, []))
    return model.set_params(steps=[*head.steps, *tail.steps])


def _fit(model: Estimator, fold: FoldData) -> Estimator:
    """The model that GridSearchCV would give: most paths reach it only to a tolerance."""
    path = path_for(model[-1] if type(model) is Pipeline else model)
    if path and path.name == "logistic":
        # Its solver alternates between NumPy's and SciPy's BLAS, whose threads fight for the cores.
        with blas_limited(1):
            return fit_model(model, fold)
    if not (path and path.refits):
        return fit_model(model, fold)
    (outcome,) = solve(model, {0: {}}, fold, need_fitted=True)
    if isinstance(outcome, Failure):
        raise outcome.error
    assert outcome.fitted
    return outcome.fitted()
