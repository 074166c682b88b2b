"""A linear model."""

from dataclasses import dataclass

import numpy as np

from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.predictor import Matrix, Predictor


@dataclass
class Linear(Predictor):
    """`coefficients` is (outputs, inputs)."""

    coefficients: Matrix
    intercepts: Matrix

    def predict(self, X: Matrix) -> Matrix:
        return np.asarray(X @ self.coefficients.T + self.intercepts)

    def work(self) -> Work:
        return Work({"predict.stored_row": 1, "predict.stored_number": self.coefficients.size})

    def linear_terms(self) -> tuple[Matrix, Matrix]:
        return self.coefficients, self.intercepts
