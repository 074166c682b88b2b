"""The losses that models are trained and chosen on.

Accuracy, F1 and their like move in jumps and would choose on noise, so each metric names one of
these smooth losses instead.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foldwise.core.arrays import Array

SMALLEST_PROBABILITY = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Objective(ABC):
    """A loss for each row. Predictions may come in a stack, along leading axes."""

    for_classes: ClassVar[bool] = False
    estimates_mean: ClassVar[bool] = True

    power: float | None = None

    def row_losses(self, y: Array, predicted: Array) -> Array:
        return self.reduced_losses(y, self.reduce(y, predicted))

    def reduce(self, y: Array, predicted: Array) -> Array:
        """The one number of each row that its loss depends on. A blend's is its members' mean."""
        return predicted - y

    @abstractmethod
    def reduced_losses(self, y: Array, reduced: Array) -> Array: ...

    def best_constant(self, y: Array, weight: Array) -> float:
        """The value that has the least loss when it is predicted for every row."""
        return float(np.average(y, weights=weight))


class LogLoss(Objective):
    for_classes = True

    def reduce(self, y: Array, predicted: Array) -> Array:
        return predicted[..., np.arange(len(y)), y]

    def reduced_losses(self, y: Array, reduced: Array) -> Array:
        return np.asarray(-np.log(np.maximum(reduced, SMALLEST_PROBABILITY)))


class SquaredError(Objective):
    def reduced_losses(self, y: Array, reduced: Array) -> Array:
        return reduced**2


class AbsoluteError(Objective):
    estimates_mean = False

    def reduced_losses(self, y: Array, reduced: Array) -> Array:
        return np.asarray(np.abs(reduced))

    def best_constant(self, y: Array, weight: Array) -> float:
        return float(np.quantile(y, 0.5, weights=weight, method="inverted_cdf"))
