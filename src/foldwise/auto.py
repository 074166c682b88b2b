"""Steps 1 to 6 as scikit-learn estimators, which need no server and write no file."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError, unknown_name
from foldwise.process import Process, select_data
from foldwise.result import findings_frame, leaderboard_frame, leaderboard_lines
from foldwise.steps.problem.problem import Problem


@dataclass(kw_only=True, repr=False, eq=False)
class _AutoEstimator(BaseEstimator):  # type: ignore[misc]
    """Each parameter is the option of that name in `Problem`; None leaves it at its default."""

    _task: ClassVar[Literal["classification", "regression"]]

    models: Any = None
    metric: str | None = None
    folds: int | None = None
    seed: int | None = None
    budget: float | None = None
    simple: bool | None = None
    require: Any = None
    drop: Any = None
    keep: Any = None
    derive: Any = None
    embeddings: Any = None
    where: str | None = None
    id: str | None = None
    group: str | None = None
    time: str | None = None
    split: str | None = None
    weight: str | None = None
    increasing: Any = None
    decreasing: Any = None
    constraints: dict[str, Any] | None = None
    suite: Any = None
    types: dict[str, str] | None = None
    missing: Any = None
    not_missing: Any = None
    keep_case: Any = None
    decimal: str | None = None
    date_order: str | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags

    def _learn(self, table: pd.DataFrame, y: Array, sample_weight: Any, **settled: Any) -> Self:
        check_consistent_length(table, y, sample_weight)
        if len(table) == 1:
            raise InputError("X holds only one sample.", "Bring more rows.")
        options = {name: v for name, v in self.get_params(deep=False).items() if v is not None}
        if not hasattr(self, "feature_names_in_"):
            # An array's columns were chosen as features, however like an identifier one looks.
            dropped = np.atleast_1d(options.get("drop", []))
            options.setdefault("keep", [name for name in table if name not in dropped])
        target = _unused("target", table)
        table = table.assign(**{target: y})
        if sample_weight is not None:
            if self.weight is not None:
                raise InputError("Both weight and sample_weight are given.", "Give one of them.")
            options["weight"] = _unused("sample_weight", table)
            table[options["weight"]] = weights = column_or_1d(sample_weight, dtype=float)
            if not weights.any():
                raise InputError("Every sample_weight is zero.", "Give some rows a weight.")
        problem = Problem(
            data=table, target=target, task=self._task, keep_totals=True, **options | settled
        )
        process = Process(select_data=partial(select_data, hold_out=False))
        learned = process.learn(process.prepare(problem))
        self.model_ = learned.model
        self.leaderboard_ = leaderboard_frame(leaderboard_lines(learned.selection.leaderboard))
        self.findings_ = findings_frame(learned.findings)
        for finding in learned.findings:
            if finding.severity == "blocker":
                warnings.warn(finding.message, stacklevel=3)
        return self

    def _table(self, X: Any, reset: bool) -> pd.DataFrame:
        """X as a table whose columns are named as in `fit`: x0, x1... where they had no names."""
        if issparse(X):
            X = X.toarray()
        elif hasattr(X, "__arrow_c_stream__") and not isinstance(X, pd.DataFrame):
            X = pd.DataFrame.from_arrow(X)
        if not isinstance(X, pd.DataFrame):
            # A list that mixes numbers and text would become all text.
            cells = np.array(X, dtype=object) if isinstance(X, list) else X
            X = check_array(cells, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        numbered = [f"x{position}" for position in range(self.n_features_in_)]
        names = getattr(self, "feature_names_in_", numbered)
        return pd.DataFrame(X).infer_objects().set_axis(names, axis=1).reset_index(drop=True)

    def _answers(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self, "model_")
        return self.model_.predict(self._table(X, reset=False))


@dataclass(kw_only=True, repr=False, eq=False)
class AutoClassifier(ClassifierMixin, _AutoEstimator):  # type: ignore[misc]
    """Choose, tune, blend and calibrate a classifier on all the rows given.

    The parameters are the options of `Problem` that shape the model. X is a DataFrame of raw
    columns, or an array. `fit` sets `classes_`, `model_`, and the DataFrames `leaderboard_` and
    `findings_`. No rows are held out, so there is no verdict.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> AutoClassifier(models="logistic").fit(X, y).predict(X[[0, -1]]).tolist()
    [0, 2]
    """

    _task = "classification"

    positive: Any = None
    cost_fp: float | None = None
    cost_fn: float | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table, y = self._table(X, reset=True), _checked_target(y, dtype=None)
        check_classification_targets(y)
        # The model learns the classes' positions, so that no label is read as blank or as another.
        self.classes_, positions = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y holds only one class.", "Add rows with other outcomes.")
        if self.positive is None:
            return self._learn(table, positions, sample_weight)
        labels = [str(label) for label in self.classes_]
        if str(self.positive) not in labels:
            raise unknown_name("class", str(self.positive), labels)
        positive = str(labels.index(str(self.positive)))
        return self._learn(table, positions, sample_weight, positive=positive)

    def predict(self, X: Any) -> Array:
        """Each row's class, by the threshold that the metric, costs or requirements call for."""
        positions = self._answers(X)["prediction"].to_numpy(dtype=int)
        return np.asarray(self.classes_[positions])

    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities, (n, classes), in the order of `classes_`."""
        answers = self._answers(X)
        columns = [f"probability_{position}" for position in range(len(self.classes_))]
        return np.array(answers.reindex(columns=columns, fill_value=0.0), dtype=float)


@dataclass(kw_only=True, repr=False, eq=False)
class AutoRegressor(RegressorMixin, _AutoEstimator):  # type: ignore[misc]
    """Choose, tune and blend a regressor on all the rows given.

    The parameters are the options of `Problem` that shape the model. X is a DataFrame of raw
    columns, or an array. `fit` sets `model_`, and the DataFrames `leaderboard_` and `findings_`.
    No rows are held out, so there is no verdict.

    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> AutoRegressor(models="ridge").fit(X, y).predict_interval(X[:3]).shape
    (3, 2)
    """

    _task = "regression"

    exposure: str | None = None
    coverage: float | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        table = self._table(X, reset=True)
        return self._learn(table, _checked_target(y, dtype=float), sample_weight)

    def predict(self, X: Any) -> Array:
        """Each row's value, (n,)."""
        return np.array(self._answers(X)["prediction"], dtype=float)

    def predict_interval(self, X: Any) -> Array:
        """The low and high ends, (n, 2), between which a share `coverage` of values fall."""
        return np.array(self._answers(X)[["prediction_low", "prediction_high"]], dtype=float)


def _checked_target(y: Any, dtype: type | None) -> Array:
    y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=dtype, input_name="y")
    return np.asarray(y)


def _unused(name: str, table: pd.DataFrame) -> str:
    """A column name that the table does not have, in any case."""
    taken = {str(column).strip().casefold() for column in table}
    while name in taken:
        name += "_"
    return name
