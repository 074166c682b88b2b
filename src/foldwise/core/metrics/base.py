"""What every metric reads, and what every metric can be asked."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics.objectives import Objective


@dataclass(frozen=True)
class Answers:
    """The truth beside one model's predictions.

    `predicted` is (n,) values or (n, classes) probabilities. `decided` holds the classes named,
    by default the likeliest. `positive` is the positive class of a binary task; with more classes,
    a metric is the mean over the classes that occur. A row counts `weight` times.
    `scale` is the usual error of a naive forecast in each row's series.
    """

    y: Array
    predicted: Array
    positive: int | None = None
    decided: Array | None = None
    weight: Array | None = None
    scale: Array | None = None

    @property
    def named(self) -> Array:
        return self.predicted.argmax(axis=1) if self.decided is None else self.decided

    @property
    def judged_classes(self) -> list[int]:
        return list(np.unique(self.y)) if self.positive is None else [self.positive]

    def take(self, rows: Array) -> Self:
        columns = {name: v[rows] for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **columns)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Metric(ABC):
    """A score of predictions. `objective` is the loss that a model is trained on to do well in it.

    It scores under a stack of row weights at once, so that a bootstrap is a few matrix products.
    """

    name: str
    title: str
    meaning: str
    objective: Objective

    greater_is_better: ClassVar[bool] = False
    uses_threshold: ClassVar[bool] = False
    lowest: ClassVar[float] = 0.0

    @property
    def highest(self) -> float:
        return 1.0 if self.greater_is_better else np.inf

    @property
    def for_classes(self) -> bool:
        return self.objective.for_classes

    @property
    def proper(self) -> Metric:
        """The metric to compare with a constant guess in: this one, unless a guess can game it."""
        return self

    def scores(self, answers: Answers, weights: Array) -> Array:
        """A score for each row of the (resamples, n) `weights`. NaN stands for undefined."""
        if answers.weight is not None:
            weights = weights * answers.weight
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self._formula(answers, weights))

    def score(self, answers: Answers) -> float | None:
        return defined(self.scores(answers, np.ones((1, len(answers.y))))[0])

    def loss(self, score: float | None) -> float:
        """The score turned so that lower is better; an undefined one is worst."""
        if score is None:
            return np.inf
        return -score if self.greater_is_better else score

    def passes(self, answers: Answers) -> int:
        """How many times one score goes through the rows."""
        return 1

    def trial_rows(self, answers: Answers) -> Array | None:
        """Which rows a perfect score rests on, if the metric is a share."""
        return None

    @abstractmethod
    def _formula(self, answers: Answers, weights: Array) -> Array: ...


def defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def weighted_mean(values: Array, weights: Array) -> Array:
    return np.asarray(weights @ values / weights.sum(axis=1))


def mean_over_classes(per_class: Array) -> Array:
    """The mean of (resamples, classes) over the classes for which it is defined."""
    return np.asarray(np.nansum(per_class, axis=1) / np.isfinite(per_class).sum(axis=1))
