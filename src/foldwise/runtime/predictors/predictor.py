"""What every fitted model offers to the blend, to evaluation and to the report."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.runtime.costs import Work

Matrix = NDArray[Any]


class Predictor(ABC):
    """A fitted model of an encoded matrix X, (rows, inputs)."""

    @abstractmethod
    def predict(self, X: Matrix) -> Matrix:
        """The raw outputs, (rows, outputs). A row's do not depend on the other rows."""

    @abstractmethod
    def work(self) -> Work:
        """The operations that one row of a batch takes."""

    def contributions(self, X: Matrix) -> Matrix:
        """How much each input contributes to the outputs, (inputs,), in no particular unit.

        By default it is the input's squared coefficients, or else its squared covariance with the
        outputs on X. Some kinds also see an input that matters only beside another.
        """
        if terms := self.linear_terms():
            return np.asarray((terms[0] ** 2).sum(axis=0))
        return squared_covariances(X, self.predict(X))

    def linear_terms(self) -> tuple[Matrix, Matrix] | None:
        """The coefficients, (outputs, inputs), and intercepts, if the model is linear in X."""
        return None

    def packages(self) -> set[str]:
        """The top-level packages that its stored parts come from, or that it predicts with."""
        return {"foldwise"}


def softmax(scores: Matrix) -> Matrix:
    """Along the last axis. SciPy's takes several times as long on one row."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def squared_covariances(X: Matrix, outputs: Matrix) -> Matrix:
    """Of each standardised input with the outputs."""
    inputs = np.nan_to_num(X).astype(float)
    standard = (inputs - inputs.mean(axis=0)) / np.maximum(inputs.std(axis=0), 1e-12)
    return np.asarray(((standard.T @ (outputs - outputs.mean(axis=0))) ** 2).sum(axis=1))
