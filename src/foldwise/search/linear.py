"""Turn the coefficients that a path found into a solution."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from foldwise.core.arrays import Array
from foldwise.search.fold import FoldData
from foldwise.search.path import Solution
from foldwise.search.settings import Estimator, Setting, configured


def as_if_fitted(
    model: Estimator, setting: Setting, fold: FoldData, **learned: Any
) -> Callable[[], Estimator]:
    """A maker of the estimator with its learned attributes set. It does not hold on to the fold."""
    learned["n_features_in_"] = fold.matrix.shape[1]
    if (names := fold.feature_names) is not None:
        learned["feature_names_in_"] = names
    return partial(_with_attributes, model, setting, learned)


def regression_solution(
    position: int,
    model: Estimator,
    setting: Setting,
    fold: FoldData,
    coefficients: Array,
    intercept: float,
    **learned: Any,
) -> Solution:
    coefficients = coefficients.astype(fold.matrix.dtype)

    def respond(query: int, method: str) -> Array:
        return np.asarray(fold.query_matrix(query) @ coefficients + intercept)

    fitted = as_if_fitted(model, setting, fold, coef_=coefficients, intercept_=intercept, **learned)
    return Solution(position, model, respond, fitted)


def _with_attributes(model: Estimator, setting: Setting, learned: dict[str, Any]) -> Estimator:
    fitted = configured(model, setting)
    for name, value in learned.items():
        setattr(fitted, name, value)
    return fitted
