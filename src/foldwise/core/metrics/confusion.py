"""Metrics of the classes that a model names, which depend on its threshold."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics.base import Answers, Metric, mean_over_classes, weighted_mean
from foldwise.core.metrics.losses import LOG_LOSS
from foldwise.core.metrics.objectives import LogLoss


@dataclass(frozen=True)
class Counts:
    """True and false positives and negatives: of each class, threshold or row."""

    tp: Array
    fp: Array
    fn: Array
    tn: Array

    @classmethod
    def of_rows(cls, flagged: Array, true: Array) -> Counts:
        cells = (flagged & true, flagged & ~true, ~flagged & true, ~flagged & ~true)
        return cls(*(cell.astype(float) for cell in cells))


class ConfusionMetric(Metric):
    """A share of successes among trials, or a rising function of one.

    A metric that an extreme threshold would game names the `counterweight` that holds it back.
    """

    greater_is_better = True
    uses_threshold = True
    counterweight: ClassVar[str | None] = None

    @property
    def proper(self) -> Metric:
        return LOG_LOSS

    @abstractmethod
    def trials(self, counts: Counts) -> tuple[Array, Array]:
        """The successes, and the trials."""

    @abstractmethod
    def break_even(self, best_score: float) -> float:
        """The true probability above which flagging a row raises the metric."""

    def from_share(self, share: Array) -> Array:
        return share

    def from_counts(self, counts: Counts) -> Array:
        with np.errstate(invalid="ignore"):
            return self.from_share(np.divide(*self.trials(counts)))

    def trial_rows(self, answers: Answers) -> Array:
        return np.isin(answers.y, answers.judged_classes)

    def _formula(self, answers: Answers, weights: Array) -> Array:
        classes = np.array(answers.judged_classes)
        is_true, is_named = answers.y[:, None] == classes, answers.named[:, None] == classes
        cells = (is_true & is_named, ~is_true & is_named, is_true & ~is_named)
        tp, fp, fn = (weights @ cell for cell in cells)
        tn = weights.sum(axis=1, keepdims=True) - tp - fp - fn
        per_class = self.from_counts(Counts(tp, fp, fn, tn))
        if answers.positive is None:
            # A class that is never named counts against the mean, as in scikit-learn.
            per_class = np.where(tp + fn > 0, np.nan_to_num(per_class), np.nan)
        return mean_over_classes(per_class)


class Accuracy(ConfusionMetric):
    def trials(self, counts: Counts) -> tuple[Array, Array]:
        return counts.tp + counts.tn, counts.tp + counts.tn + counts.fp + counts.fn

    def break_even(self, best_score: float) -> float:
        return 0.5

    def trial_rows(self, answers: Answers) -> Array:
        return np.ones(len(answers.y), dtype=bool)

    def _formula(self, answers: Answers, weights: Array) -> Array:
        return weighted_mean(answers.named == answers.y, weights)


class Recall(ConfusionMetric):
    counterweight = "precision"

    def trials(self, counts: Counts) -> tuple[Array, Array]:
        return counts.tp, counts.tp + counts.fn

    def break_even(self, best_score: float) -> float:
        return 0.0


class Precision(ConfusionMetric):
    counterweight = "recall"

    def trials(self, counts: Counts) -> tuple[Array, Array]:
        return counts.tp, counts.tp + counts.fp

    def break_even(self, best_score: float) -> float:
        return 1.0


class FScore(ConfusionMetric):
    """F1 is 2J / (1 + J) of the share J = tp / (tp + fp + fn), so it has a binomial bound too."""

    def trials(self, counts: Counts) -> tuple[Array, Array]:
        return counts.tp, counts.tp + counts.fp + counts.fn

    def break_even(self, best_score: float) -> float:
        return best_score / 2

    def from_share(self, share: Array) -> Array:
        return np.asarray(2 * share / (1 + share))


ACCURACY = Accuracy("accuracy", "accuracy", "the share of rows given the right class", LogLoss())
RECALL = Recall("recall", "recall", "the share of the true cases that it finds", LogLoss())
PRECISION = Precision("precision", "precision", "the share of its calls that are right", LogLoss())
F1 = FScore("f1", "F1", "a balance of recall and precision", LogLoss())
