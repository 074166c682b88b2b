"""A linear model."""

from dataclasses import dataclass

import numpy as np

from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.predictor import Matrix, Predictor, softmax


@dataclass
class Linear(Predictor):
    """`coefficients` is (outputs, inputs). A `logistic` one gives each class's probability."""

    coefficients: Matrix
    intercepts: Matrix
    logistic: bool = False

    def predict(self, X: Matrix) -> Matrix:
        scores = np.asarray(X @ self.coefficients.T + self.intercepts)
        if not self.logistic:
            return scores
        return softmax(scores if scores.shape[1] > 1 else np.hstack([0 * scores, scores]))

    def work(self) -> Work:
        return Work({"predict.stored_row": 1, "predict.stored_number": self.coefficients.size})

    def linear_terms(self) -> tuple[Matrix, Matrix]:
        return self.coefficients, self.intercepts
