"""Solve each setting by a path or a plain fit, fitting each distinct preprocessing once."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline

from foldwise.core.stopwatch import progress
from foldwise.search.fold import FoldData
from foldwise.search.path import RESPONSES, Failure, Path, Solution
from foldwise.search.paths import path_for
from foldwise.search.paths.pca import shared_components
from foldwise.search.settings import (
    Estimator,
    Setting,
    Settings,
    addressed_to,
    configured,
    grouped,
    without,
)

Outcomes = Iterator[Solution | Failure]
Steps = list[tuple[str, Estimator]]


def solve(
    estimator: Estimator, settings: Settings, fold: FoldData, *, need_fitted: bool = False
) -> Outcomes:
    """One outcome for each setting, in any order. Only one is held at a time.

    With `need_fitted`, every solution can give its fitted estimator.
    """
    if can_take_apart(estimator, settings, fold.fit_params):
        yield from _through_steps(estimator, [], settings, fold, need_fitted)
        return
    waiting = dict(settings)
    path = path_for(estimator)
    if path and not fold.fit_params and (path.gives_fitted or not need_fitted):
        for model, covered in covered_groups(path, estimator, settings):
            for solution in _along_path(path, model, covered, fold):
                del waiting[solution.position]
                yield solution
    for position, setting in waiting.items():
        model = configured(estimator, setting)
        yield _fit_plainly(position, model, fold.copied() if len(waiting) > 1 else fold)


def can_take_apart(estimator: Estimator, settings: Settings, fit_params: dict[str, Any]) -> bool:
    """Whether this is a pipeline that does nothing but run its steps in turn."""
    if type(estimator) is not Pipeline or estimator.transform_input not in (None, ("X_val",)):
        return False
    if fit_params and get_config()["enable_metadata_routing"]:
        return False
    names = {name for name, _ in estimator.steps}
    keys = {key for setting in settings.values() for key in setting}
    return (
        0 < len(names) == len(estimator.steps)
        and all(key.partition("__")[0] in names for key in keys)
        and all("__" in key and key.partition("__")[0] in names for key in fit_params)
    )


def covered_groups(
    path: Path, estimator: Estimator, settings: Settings
) -> Iterator[tuple[Estimator, Settings]]:
    """Each model that the path covers, with the settings along it."""
    known = estimator.get_params(deep=False)
    along = {name: check for name, check in path.along.items() if name in known}
    for shared, group in grouped(settings, lambda setting: without(setting, along)):
        model = configured(estimator, shared)
        parameters = model.get_params(deep=False) if shared else known
        if not path.covers(model):
            continue
        covered = {}
        for position, setting in group.items():
            point = {name: setting.get(name, parameters[name]) for name in along}
            if all(check(point[name]) for name, check in along.items()):
                covered[position] = point
        if covered:
            yield model, covered


def is_skipped(step: Estimator) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def fit_transformer(transformer: Estimator, fold: FoldData, fit_params: dict[str, Any]) -> FoldData:
    """Fit as a pipeline would, and give the fold that the next step sees."""
    if is_skipped(transformer):
        return fold
    if hasattr(transformer, "fit_transform"):
        X = transformer.fit_transform(fold.X, fold.y, **fit_params)
    else:
        X = transformer.fit(fold.X, fold.y, **fit_params).transform(fold.X)
    return fold.then(X, transformer.transform)


def fit_model(model: Estimator, fold: FoldData) -> Estimator:
    model.fit(*([fold.X] if fold.y is None else [fold.X, fold.y]), **fold.fit_params)
    return model


def _along_path(
    path: Path, model: Estimator, settings: Settings, fold: FoldData
) -> Iterator[Solution]:
    try:
        for solution in path.solve(model, settings, fold):
            solution.route = path.name
            solution.respond = partial(_checked_response, model, solution.respond)
            yield solution
    except Exception as error:  # noqa: BLE001
        # The plain fits that follow either succeed or record the error against each setting.
        progress.debug("The %s path stopped: %r", path.name, error)


def _checked_response(
    model: Estimator, respond: Callable[[int, str], Any], query: int, method: str
) -> Any:
    if method not in RESPONSES or not hasattr(model, method):
        raise AttributeError(f"{type(model).__name__} cannot predict with '{method}'.")
    if method == "predict_log_proba":
        return np.log(respond(query, "predict_proba"))
    return respond(query, method)


def _fit_plainly(position: int, model: Estimator, fold: FoldData) -> Solution | Failure:
    started = perf_counter()
    try:
        fit_model(model, fold)
    except Exception as error:  # noqa: BLE001
        return Failure(position, error)

    def respond(query: int, method: str, *arguments: Any, **options: Any) -> Any:
        return getattr(model, method)(fold.queries[query](), *arguments, **options)

    classes = getattr(model, "classes_", None)
    seconds = perf_counter() - started
    return Solution(position, model, respond, lambda: model, classes, own_seconds=seconds)


def _through_steps(
    pipeline: Pipeline, done: Steps, settings: Settings, fold: FoldData, need_fitted: bool
) -> Outcomes:
    """Fit the pipeline's next step and go on, depth first, to hold one output of each step."""
    name, default = pipeline.steps[len(done)]
    fit_params = addressed_to(name, fold.fit_params)
    choices = grouped(settings, lambda setting: setting.get(name, default))
    for step, group in choices:
        own = {position: addressed_to(name, setting) for position, setting in group.items()}
        source = fold.copied() if len(choices) > 1 else fold
        if len(done) == len(pipeline.steps) - 1:
            source = replace(source, fit_params=fit_params)
            yield from _last_step(pipeline, done, step, own, source, need_fitted)
            continue
        for positions, result in _transformed(step, own, source, fit_params):
            if isinstance(result, Exception):
                yield from (Failure(position, result) for position in positions)
                continue
            behind = {position: group[position] for position in positions}
            steps = [*done, (name, result[0])]
            yield from _through_steps(pipeline, steps, behind, result[1], need_fitted)
            del result


def _transformed(
    step: Estimator, settings: Settings, fold: FoldData, fit_params: dict[str, Any]
) -> Iterator[tuple[list[int], tuple[Estimator, FoldData] | Exception]]:
    """The positions of each distinct setting, with its fitted transformer and the fold behind."""
    distinct = grouped(settings, lambda setting: setting)
    waiting: Settings = {index: setting for index, (setting, _) in enumerate(distinct)}
    if not fit_params:
        for index, pca, behind in shared_components(step, dict(waiting), fold):
            del waiting[index]
            yield list(distinct[index][1]), (pca, behind)
    for index, setting in waiting.items():
        positions = list(distinct[index][1])
        yield positions, _try_transformer(step, setting, fold, fit_params, len(waiting) > 1)


def _try_transformer(
    step: Estimator, setting: Setting, fold: FoldData, fit_params: dict[str, Any], is_shared: bool
) -> tuple[Estimator, FoldData] | Exception:
    transformer = step if is_skipped(step) and not setting else configured(step, setting)
    try:
        behind = fit_transformer(transformer, fold.copied() if is_shared else fold, fit_params)
    except Exception as error:  # noqa: BLE001
        return error
    return transformer, behind


def _last_step(
    pipeline: Pipeline,
    done: Steps,
    step: Estimator,
    settings: Settings,
    fold: FoldData,
    need_fitted: bool,
) -> Outcomes:
    if is_skipped(step):
        # Such a pipeline only transforms; one more step that does nothing can be fitted.
        step = Pipeline([("nothing", step)])
        outcomes: Outcomes = (_fit_plainly(position, step, fold) for position in settings)
    else:
        outcomes = solve(step, settings, fold, need_fitted=need_fitted)
    for outcome in outcomes:
        if isinstance(outcome, Solution) and outcome.fitted:
            outcome.fitted = partial(_assembled, pipeline, done, outcome.fitted)
        yield outcome


def _assembled(pipeline: Pipeline, done: Steps, last: Callable[[], Estimator]) -> Pipeline:
    steps = [*done, (pipeline.steps[-1][0], last())]
    return Pipeline(**pipeline.get_params(deep=False) | {"steps": steps})
