"""Refit the best setting on all rows, reusing the leading steps that no setting touches."""

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from foldwise.search.dispatch import (
    Steps,
    can_take_apart,
    fit_model,
    fit_transformer,
    is_skipped,
    solve,
)
from foldwise.search.fold import FoldData
from foldwise.search.path import Failure
from foldwise.search.paths import path_for
from foldwise.search.settings import Estimator, Setting, Settings, configured
from foldwise.search.split_job import SharedInputs
from foldwise.search.threads import blas_limited


def shared_step_count(inputs: SharedInputs, settings: Settings) -> int:
    """How many of a pipeline's leading steps are the same under every setting."""
    if inputs.fit_params or not can_take_apart(inputs.estimator, settings, {}):
        return 0
    touched = {key.partition("__")[0] for setting in settings.values() for key in setting}
    names = [name for name, _ in inputs.estimator.steps]
    return min(names.index(name) for name in {*touched, names[-1]})


def fit_leading_steps(inputs: SharedInputs, count: int) -> tuple[Steps, FoldData] | None:
    """The steps fitted on all rows, and their output. None if they fail: the refit then raises."""
    if not count:
        return None
    fold, leading = FoldData(inputs.X, inputs.y, []).copied(), inputs.estimator.steps[:count]
    steps = [(name, step if is_skipped(step) else clone(step)) for name, step in leading]
    try:
        for _, step in steps:
            fold = fit_transformer(step, fold, {})
    except Exception:  # noqa: BLE001
        return None
    return steps, fold


def refitted(
    inputs: SharedInputs, setting: Setting, leading: tuple[Steps, FoldData] | None
) -> Estimator:
    model = configured(inputs.estimator, setting)
    if leading is None:
        return _fit(model, FoldData(inputs.X, inputs.y, [], inputs.fit_params))
    steps, fold = leading
    rest = _fit(Pipeline(model.steps[len(steps) :]), fold)
    return model.set_params(steps=[*steps, *rest.steps])


def _fit(model: Estimator, fold: FoldData) -> Estimator:
    """Fit the model that GridSearchCV would give. Most paths reach it only to a tolerance."""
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
