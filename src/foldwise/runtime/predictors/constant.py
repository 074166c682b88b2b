"""One value for every row."""

from dataclasses import dataclass

import numpy as np

from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.predictor import Matrix, Predictor


@dataclass
class Constant(Predictor):
    """What is left to predict when the fitted rows hold one class or one value."""

    value: float

    def predict(self, X: Matrix) -> Matrix:
        return np.full((len(X), 1), self.value)

    def work(self) -> Work:
        return Work({"predict.estimator": 1, "predict.stored_row": 1})
