"""A linear model on a spline basis."""

from dataclasses import dataclass

import numpy as np

from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.linear import Linear
from foldwise.runtime.predictors.predictor import Matrix, Predictor


@dataclass
class Spline(Predictor):
    """`linear` takes the inputs, and then the heights of the `hats`."""

    hats: Matrix
    linear: Linear

    def predict(self, X: Matrix) -> Matrix:
        return self.linear.predict(with_hats(X, self.hats))

    def work(self) -> Work:
        return self.linear.work() + Work({"predict.input": len(self.hats)})


def with_hats(X: Matrix, hats: Matrix) -> Matrix:
    """X and its degree-one B-splines. Each hat is (column, left end, peak, right end)."""
    columns, left, peak, right = hats.T
    values = X[:, columns.astype(int)]
    heights = np.minimum((values - left) / (peak - left), (right - values) / (right - peak))
    return np.hstack([X, heights.clip(0)])
