"""Metrics of how well a score puts the rows of a class above the others."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics.base import Answers, Metric, mean_over_classes
from foldwise.core.metrics.objectives import LogLoss


def ranked_counts(is_true: Array, score: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The distinct scores, highest first, and the positive and negative weight at each.

    `weights` is (n,) or a stack of such.
    """
    order = np.argsort(-score)
    starts = np.flatnonzero(np.diff(score[order], prepend=np.inf))
    ordered = weights[..., order]
    positives = np.add.reduceat(ordered * is_true[order], starts, axis=-1)
    return score[order[starts]], positives, np.add.reduceat(ordered, starts, axis=-1) - positives


def roc_area(positives: Array, negatives: Array) -> Array:
    above = positives.cumsum(axis=-1) - positives / 2
    pairs = positives.sum(axis=-1) * negatives.sum(axis=-1)
    return np.asarray((above * negatives).sum(axis=-1) / pairs)


def precision_area(positives: Array, negatives: Array) -> Array:
    flagged = np.maximum((positives + negatives).cumsum(axis=-1), 1e-300)
    precision = positives.cumsum(axis=-1) / flagged
    return np.asarray((precision * positives).sum(axis=-1) / positives.sum(axis=-1))


@dataclass(frozen=True)
class RankingMetric(Metric):
    """An `area` under a curve of `ranked_counts`, for each class against the rest."""

    area: Callable[[Array, Array], Array]

    greater_is_better = True

    def passes(self, answers: Answers) -> int:
        return len(answers.judged_classes)

    def trial_rows(self, answers: Answers) -> Array:
        return np.isin(answers.y, answers.judged_classes)

    def _formula(self, answers: Answers, weights: Array) -> Array:
        areas = [
            self.area(*ranked_counts(answers.y == c, answers.predicted[:, c], weights)[1:])
            for c in answers.judged_classes
        ]
        return mean_over_classes(np.column_stack(areas))


ROC_AUC = RankingMetric(
    "roc_auc", "ROC AUC", "how often a true case outranks another row", LogLoss(), roc_area
)
AVERAGE_PRECISION = RankingMetric(
    "average_precision",
    "average precision",
    "precision, averaged over all thresholds",
    LogLoss(),
    precision_area,
)
