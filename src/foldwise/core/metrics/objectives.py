"""The losses that models are trained and chosen on.

Accuracy, F1 and their like move in jumps and would choose on noise, so each metric names one of
these smooth losses instead.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import xlogy

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError

SMALLEST_PROBABILITY = float(np.finfo(float).eps)
# A deviance is infinite where zero is predicted and something happens.
SMALLEST_MEAN = 1e-12


@dataclass(frozen=True)
class Objective(ABC):
    """A loss for each row. Predictions may come in a stack, along leading axes.

    `power` is that of a Tweedie deviance, which is learned on a log link.
    """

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

    def check_target(self, y: Array) -> None:
        """Raise an InputError if the loss is undefined for some of `y`."""
        return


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


@dataclass(frozen=True)
class Deviance(Objective):
    """The Tweedie deviance, for a variance that grows as the mean to a `power` from 1 to 2.

    Power 1 is Poisson's, for counts, and 2 the gamma's, for positive amounts. A power between
    them suits amounts that are often zero.
    """

    power: float = 1.0

    def reduce(self, y: Array, predicted: Array) -> Array:
        return predicted

    def reduced_losses(self, y: Array, reduced: Array) -> Array:
        mean = np.maximum(reduced, SMALLEST_MEAN)
        if self.power == 1:
            half = xlogy(y, y / mean) - y + mean
        elif self.power == 2:
            half = y / mean - np.log(y / mean) - 1
        else:
            a, b = 1 - self.power, 2 - self.power
            half = y**b / (a * b) - y * mean**a / a + mean**b / b
        return np.asarray(2 * half)

    def check_target(self, y: Array) -> None:
        if negative := int((y < 0).sum()):
            raise InputError(
                f"The target is negative in {negative:,} rows, and a deviance needs counts or "
                "amounts.",
                "Leave those rows out with --where, or use --metric rmse without --exposure.",
            )
        if self.power == 2 and (zeros := int((y == 0).sum())):
            raise InputError(
                f"The target is zero in {zeros:,} rows, and the gamma deviance needs it above.",
                "Use --metric tweedie, or leave those rows out with --where.",
            )
