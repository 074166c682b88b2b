"""The cost of a two-class model's errors, in the user's own units."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics.base import Answers, Metric, weighted_mean
from foldwise.core.metrics.objectives import LogLoss


@dataclass(frozen=True)
class ErrorCost(Metric):
    """The mean cost of a row, where a false alarm and a miss each have a price."""

    false_alarm: float
    miss: float

    uses_threshold = True

    @property
    def break_even(self) -> float:
        """The true probability above which flagging a row is cheaper than not."""
        return self.false_alarm / (self.false_alarm + self.miss)

    def _formula(self, answers: Answers, weights: Array) -> Array:
        price = np.where(answers.y == answers.positive, self.miss, self.false_alarm)
        return weighted_mean(price * (answers.named != answers.y), weights)


def error_cost(false_alarm: float | None, miss: float | None) -> ErrorCost | None:
    """The metric of --cost-fp and --cost-fn, if they are given."""
    if false_alarm is None or miss is None:
        return None
    return ErrorCost("cost", "cost", "the mean cost of a row", LogLoss(), false_alarm, miss)
