"""The families of a forecast: classical methods, and the usual learners on scaled lags."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge

from foldwise.families.boosting import Boosting
from foldwise.families.family import Family
from foldwise.families.grid import Grid
from foldwise.families.learner import FitInputs, FittedPath, Learner, Shape
from foldwise.runtime.costs import Work
from foldwise.runtime.forecasting import lags
from foldwise.runtime.predictors import Predictor, ScikitLearn
from foldwise.runtime.predictors.rescaled import Inputs, Rescaled

# In usual changes. Under MAE a wild value should count no more than a large one.
LARGEST_TARGET, LARGEST_ROBUST_TARGET = 50.0, 4.0


class Classical(Learner):
    """Nothing is fitted: step 2 made each of these forecasts from the values before its origin."""

    standardises_target = False

    def __init__(self, columns: list[str], shape: Shape) -> None:
        self.columns, self.rows = columns, shape.rows
        self.settings = [{"method": name} if len(columns) > 1 else {} for name in columns]

    def fit_path(self, inputs: FitInputs, wanted: list[int]) -> FittedPath:
        models = [Rescaled(lags.BASE, lags.SPREAD, Inputs([self.columns[at]])) for at in wanted]
        outputs = [np.stack([model.predict(rows) for model in models]) for rows in inputs.queries]
        return FittedPath(outputs, models)

    def work(self, wanted: list[int]) -> Work:
        return Work({"encode.cell": self.rows * len(wanted)})


class OnLags(Learner):
    """Fits a learner to what the classical forecast misses, in units of each series' own changes.

    Rows are weighted back to the target's units, so that the loss is the metric's.
    """

    standardises_target = False

    def __init__(self, build: Callable[[Shape], Learner], linear: bool, shape: Shape) -> None:
        self.inner, self.linear = build(shape), linear
        self.settings, self.path = self.inner.settings, self.inner.path
        self.robust = not shape.objective.estimates_mean

    def fit_path(self, inputs: FitInputs, wanted: list[int]) -> FittedPath:
        table: Any = inputs.X
        model = Rescaled(lags.BASE, lags.SPREAD, self._inputs(table))
        largest = LARGEST_ROBUST_TARGET if self.robust and self.linear else LARGEST_TARGET

        def scaled(rows: Any, y: Any) -> Any:
            return ((y - rows[lags.BASE]) / rows[lags.SPREAD]).clip(-largest, largest).to_numpy()

        # Squared spreads would leave one series to decide everything.
        weight = table[lags.SPREAD].to_numpy()
        truth = inputs.validation_y
        watched: Any = None if truth is None else inputs.queries[0]
        path = self.inner.fit_path(
            replace(
                inputs,
                X=model.inputs.of(table),
                y=scaled(table, inputs.y),
                queries=[model.inputs.of(rows) for rows in inputs.queries],
                validation_y=None if truth is None else scaled(watched, truth),
                weight=weight / weight.mean(),
                validation_weight=None if truth is None else watched[lags.SPREAD].to_numpy(),
            ),
            wanted,
        )
        outputs = [
            model.in_units(*each) for each in zip(inputs.queries, path.outputs, strict=False)
        ]
        return replace(path, outputs=outputs, fitted=(model, path.fitted))

    def model_at(self, fitted: Any, position: int) -> Rescaled:
        model: Rescaled = fitted[0]
        inner = self.inner.model_at(fitted[1], position)
        is_own = isinstance(inner, Predictor)
        return replace(model, inner=inner if is_own else ScikitLearn(inner, self.inner.method))

    def work(self, wanted: list[int]) -> Work:
        return self.inner.work(wanted)

    def _inputs(self, table: Any) -> Inputs:
        names = [name for name in table if name not in (lags.BASE, lags.SPREAD)]
        if not self.linear:
            return Inputs(names)
        names = [name for name in names if lags.is_deviation(name)]
        sizes = np.sqrt((table[names] ** 2).mean().fillna(0).to_numpy())
        is_column = np.array([lags.source_of(name) is not None for name in names])
        return Inputs(names, np.where(is_column & (sizes > 0), sizes, 1.0))


def _ridge(shape: Shape) -> Learner:
    """No intercept: where the lags say nothing, the classical forecast stands."""
    alphas = shape.rows * np.logspace(1, -3, 7)
    work = Work({"ridge.fit": 1, "ridge.cell": shape.rows * shape.width}) * len(alphas)
    return Grid(Ridge(fit_intercept=False), {"alpha": alphas.tolist()}, work, path="alpha")


def _boosting(shape: Shape, extra_trees: bool = False) -> Learner:
    learner = Boosting(
        shape,
        most_rounds=1000,
        learning_rate=0.1,
        num_leaves=24,
        max_bin=63,
        feature_fraction=0.5,
        min_data_in_leaf=int(np.clip(shape.rows // 50, 10, 60)),
        extra_trees=extra_trees,
    )
    # One stretch of time is too few cases to stop on.
    learner.earliest_stop = 300
    return learner


_random = partial(_boosting, extra_trees=True)
_family = partial(Family, encoder="table", only="regression")
FORECASTING_FAMILIES = {
    family.name: family
    for family in (
        _family("last", partial(Classical, [lags.LAST]), complexity=0),
        _family("seasonal", partial(Classical, [lags.SEASONAL]), complexity=1),
        _family("smoothing", partial(Classical, lags.SMOOTHED), complexity=2),
        _family("theta", partial(Classical, [lags.THETA]), complexity=3, essential=0.1),
        _family("ridge", partial(OnLags, _ridge, True), complexity=4, share=0.1, essential=0.1),
        _family(
            "lightgbm", partial(OnLags, _boosting, False), complexity=10, share=0.3, essential=0.6
        ),
        _family("lightgbm_random", partial(OnLags, _random, False), complexity=10, share=0.3),
    )
}
