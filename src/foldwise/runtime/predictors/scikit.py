"""Any estimator that follows scikit-learn's contract, the user's own included."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.predictor import Matrix, Predictor, squared_covariances


@dataclass
class ScikitLearn(Predictor):
    """`method` of the estimator gives the outputs. X may be a DataFrame."""

    estimator: Any
    method: str

    def predict(self, X: Matrix) -> Matrix:
        return np.asarray(getattr(self.estimator, self.method)(X), dtype=float).reshape(len(X), -1)

    def contributions(self, X: Any) -> Matrix:
        if isinstance(X, pd.DataFrame) and self.linear_terms() is None:
            # The typed table holds dates and text.
            return squared_covariances(X.rank().to_numpy(), self.predict(X))
        return super().contributions(X)

    def work(self) -> Work:
        steps = getattr(self.estimator, "steps", [("", self.estimator)])
        return sum((_work_of(step) for _, step in steps), Work())

    def linear_terms(self) -> tuple[Matrix, Matrix] | None:
        coefficients = np.atleast_2d(vars(self.estimator).get("coef_", []))
        if coefficients.shape[1] != getattr(self.estimator, "n_features_in_", -1):
            return None
        return coefficients, np.zeros(len(coefficients)) + getattr(self.estimator, "intercept_", 0)

    def packages(self) -> set[str]:
        inner = [p for p in self.estimator.get_params().values() if callable(getattr(p, "fit", p))]
        return {part.__module__.partition(".")[0] for part in [self.estimator, *inner]}


def _work_of(estimator: Any) -> Work:
    """A row meets about every number that the estimator keeps, and every tree."""
    state = getattr(estimator, "__dict__", {})
    kept = [value for value in state.values() if isinstance(value, np.ndarray)]
    largest = max(kept, key=np.size, default=np.empty(0))
    trees = state.get("n_estimators") or state.get("max_iter") if "max_depth" in state else 0
    number = "predict.support_number" if "support_vectors_" in state else "predict.stored_number"
    return Work(
        {
            "predict.estimator": 1,
            number: largest.size,
            "predict.stored_row": len(np.atleast_2d(largest)),
            "predict.scikit_tree": trees or 0,
        }
    )


def on_grid(X: Matrix) -> Matrix:
    """Multiples of 1/256 multiply exactly, so that neighbours tie alike alone and in a batch."""
    return np.asarray(np.round(X * 256) / 256)
