"""Any scikit-learn estimator and its grid, fitted by the search core."""

from collections.abc import Callable
from functools import partial
from operator import getitem
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils.validation import has_fit_parameter

from foldwise.core.arrays import Array
from foldwise.families.learner import FitInputs, FittedPath, Learner, Setting
from foldwise.runtime.costs import Work
from foldwise.runtime.predictors import Linear, ScikitLearn, Spline
from foldwise.search.core import walk_path

ONE_FIT = Work({"grid.fit": 1})
# Whole weights with at most this mean are fitted as repeated rows, which the paths can share.
MOST_REPEATS = 4


class Grid(Learner):
    """`work` is that of all the settings. With `on_signs`, a regressor learns ±1 for each class.
    `narrow_to` limits the settings that go past the first fold, where each costs a fit of its own.
    """

    repeats_rows = True

    def __init__(
        self,
        estimator: Any,
        grid: dict[str, Any] | list[dict[str, Any]],
        work: Work,
        method: str = "predict",
        *,
        path: str | None = None,
        on_signs: bool = False,
        needs_scaling: bool = False,
        narrow_to: int | None = None,
        standardises_target: bool = True,
    ) -> None:
        self.model, self.grid, self.whole = estimator, list(ParameterGrid(grid)), work
        self.settings = [{_short(key): value for key, value in s.items()} for s in self.grid]
        self.method, self.path, self.on_signs, self.narrow_to = method, path, on_signs, narrow_to
        self.needs_scaling = needs_scaling or on_signs or method == "decision_function"
        self.standardises_target = standardises_target
        self.takes_weights = has_fit_parameter(final_step(estimator)[1], "sample_weight")

    def work(self, wanted: list[int]) -> Work:
        return self.whole * (len(wanted) / len(self.grid) if self.narrow_to else 1)

    def narrowed(self, ranked: list[int], positions: list[int]) -> list[int]:
        return sorted(ranked[: self.narrow_to]) if self.narrow_to else positions

    def fit_path(self, inputs: FitInputs, wanted: list[int]) -> FittedPath:
        X, y = inputs.X, inputs.targets().squeeze() if self.on_signs else inputs.y
        settings = [self.grid[position] for position in wanted]
        queries = inputs.queries or [X[:1]]
        if (weight := inputs.weight) is not None:
            if not self.repeats_rows or (weight % 1).any() or weight.mean() > MOST_REPEATS:
                return self._weighted_path(settings, X, y, weight, queries)
            X, y = (np.repeat(each, weight.astype(int), axis=0) for each in (X, y))
        result = walk_path(self.model, settings, X, y, queries, self.method)
        outputs = [np.atleast_3d(stack) for stack in result.predictions]
        errors = {at: describe(error) for at, error in enumerate(result.errors) if error}
        note = ""
        if len(settings) == 1 and not errors and result.routes == ["plain"]:
            rank = getattr(result.fitted(0), "rank_", inputs.X.shape[1])
            if rank < inputs.X.shape[1]:
                note = f"collinear columns: rank {rank} of {inputs.X.shape[1]}"
        return FittedPath(outputs, result.fitted, errors, note)

    def model_at(self, fitted: Callable[[int], Any], position: int) -> Any:
        return fitted(position)

    def _weighted_path(
        self, settings: list[Setting], X: Array, y: Array, weight: Array, queries: list[Array]
    ) -> FittedPath:
        """One plain fit for each setting, as the search core takes no weights."""
        passed = {f"{final_step(self.model)[0]}sample_weight": weight}
        models, answers, errors = {}, {}, {}
        for at, setting in enumerate(settings):
            try:
                models[at] = clone(self.model).set_params(**setting).fit(X, y, **passed)
                answers[at] = [*map(ScikitLearn(models[at], self.method).predict, queries)]
            except Exception as error:
                errors[at] = describe(error)
                if len(errors) == len(settings):
                    raise
        unknown = [np.full_like(each, np.nan) for each in next(iter(answers.values()))]
        by_query = zip(*(answers.get(at, unknown) for at in range(len(settings))), strict=True)
        return FittedPath([*map(np.stack, by_query)], partial(getitem, models), errors)


class LinearGrid(Grid):
    """Ships the coefficients alone, which predict one row without scikit-learn's checks."""

    def model_at(self, fitted: Callable[[int], Any], position: int) -> Linear:
        terms = ScikitLearn(fitted(position), self.method).linear_terms()
        assert terms is not None
        return Linear(*terms, logistic=self.method == "predict_proba")


class SplineGrid(Grid):
    """Ships the knots and coefficients alone, which load and predict without scikit-learn."""

    def model_at(self, fitted: Callable[[int], Any], position: int) -> Spline:
        basis, model = fitted(position).named_steps.values()
        terms = np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)
        return Spline(basis.hats_, Linear(*terms, logistic=self.method == "predict_proba"))


def final_step(estimator: Any) -> tuple[str, Any]:
    """A pipeline's last estimator, with the prefix of its parameters."""
    if not hasattr(estimator, "steps"):
        return "", estimator
    name, last = estimator.steps[-1]
    prefix, final = final_step(last)
    return f"{name}__{prefix}", final


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def _short(key: str) -> str:
    return key.rpartition("__")[2]
