"""A forecast as the classical forecast plus a learned multiple of the series' usual change."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.predictor import Matrix, Predictor

LARGEST_INPUT = 10.0


@dataclass
class Inputs:
    """Columns of a table as a matrix. With `scales`, they are divided, bounded and never blank."""

    names: list[str]
    scales: Matrix | None = None

    def of(self, table: Any) -> Matrix:
        matrix: Matrix = table[self.names].to_numpy(dtype=float)
        if self.scales is None:
            return matrix.astype(np.float32)
        return np.asarray(np.nan_to_num(matrix / self.scales).clip(-LARGEST_INPUT, LARGEST_INPUT))


@dataclass
class Rescaled(Predictor):
    """table[base] + table[spread] * inner(inputs). Without `inner`, the one input is the multiple.

    It takes the typed table, not a matrix.
    """

    base: str
    spread: str
    inputs: Inputs
    inner: Predictor | None = None

    def predict(self, X: Any) -> Matrix:
        if self.inner is None:
            return self.in_units(X, X[self.inputs.names].to_numpy(dtype=float))
        return self.in_units(X, self.inner.predict(self.inputs.of(X)))

    def in_units(self, table: Any, multiples: Matrix) -> Matrix:
        """`multiples` is (rows, 1), or a stack of such."""
        base, spread = (table[[name]].to_numpy() for name in (self.base, self.spread))
        return np.asarray(base + spread * multiples)

    def work(self) -> Work:
        own = Work({"predict.input": len(self.inputs.names)})
        return own if self.inner is None else own + self.inner.work()

    def packages(self) -> set[str]:
        return super().packages() | (self.inner.packages() if self.inner else set())
