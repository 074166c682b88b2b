"""scikit-learn's named scorers, computed for a stack of predictions at once.

A formula takes the truth and a (settings, rows[, classes]) stack. Classes are given as positions,
and every class occurs in the truth. A formula answers NaN for any case that scikit-learn treats
specially, and scikit-learn's own scorer is then asked.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics.confusion import F1, PRECISION, RECALL, ConfusionMetric, Counts
from foldwise.core.metrics.objectives import AbsoluteError, Objective, SquaredError
from foldwise.core.metrics.ranking import precision_area, ranked_counts, roc_area

Formula = Callable[[Array, Array], Any]


@dataclass(frozen=True)
class StackedMetric:
    """A metric of many predictions. It reads the first of `methods` that the model has.

    `two_classes` limits it to those, and `of_label_one` further to a second class labelled 1.
    """

    formula: Formula
    methods: tuple[str, ...] = ("predict",)
    for_classes: bool = True
    two_classes: bool = False
    of_label_one: bool = False


def _mean_loss(objective: Objective, y: Array, stack: Array) -> Any:
    return objective.row_losses(y, stack).mean(axis=1)


_squared_error = partial(_mean_loss, SquaredError())


def _relative_error(y: Array, stack: Array) -> Any:
    return (np.abs(stack - y) / np.maximum(np.abs(y), np.finfo(float).eps)).mean(axis=1)


def _log_loss(y: Array, stack: Array) -> Any:
    eps = np.finfo(stack.dtype).eps
    # Of two probabilities, the scorer reads only the second.
    is_binary = stack.shape[2] == 2
    if is_binary:
        of_truth = np.where(y == 1, stack[:, :, 1], 1 - stack[:, :, 1])
    else:
        of_truth = stack[:, np.arange(len(y)), y]
    return -np.log(np.clip(of_truth, eps, 1 - eps)).mean(axis=1)


def _from_counts(metric: ConfusionMetric, average: str, y: Array, stack: Array) -> Any:
    true = np.bincount(y)
    cells = stack + len(true) * np.arange(len(stack))[:, None]
    hits, named = (
        np.bincount(chosen, minlength=len(stack) * len(true)).reshape(len(stack), -1)
        for chosen in (cells[stack == y], cells.ravel())
    )
    by_class = metric.from_counts(
        Counts(hits, named - hits, true - hits, len(y) - named - true + hits)
    )
    if average == "binary":
        return by_class[:, 1]
    return np.average(by_class, axis=1, weights=true if average == "weighted" else None)


def _from_ranking(area: Callable[[Array, Array], Array], y: Array, stack: Array) -> Any:
    scores, ones = stack[:, :, 1] if stack.ndim == 3 else stack, np.ones(len(y))
    return [area(*ranked_counts(y, score, ones)[1:]) for score in scores]


def _of_values(formula: Formula) -> StackedMetric:
    return StackedMetric(formula, for_classes=False)


_RANKED = ("decision_function", "predict_proba")
STACKED_METRICS = {
    "r2": _of_values(lambda y, stack: 1 - _squared_error(y, stack) / y.var()),
    "explained_variance": _of_values(lambda y, stack: 1 - (y - stack).var(axis=1) / y.var()),
    "neg_mean_squared_error": _of_values(lambda y, stack: -_squared_error(y, stack)),
    "neg_root_mean_squared_error": _of_values(lambda y, stack: -np.sqrt(_squared_error(y, stack))),
    "neg_mean_absolute_error": _of_values(lambda y, stack: -_mean_loss(AbsoluteError(), y, stack)),
    "neg_median_absolute_error": _of_values(lambda y, stack: -np.median(abs(stack - y), axis=1)),
    "neg_mean_absolute_percentage_error": _of_values(lambda y, stack: -_relative_error(y, stack)),
    "neg_max_error": _of_values(lambda y, stack: -np.abs(stack - y).max(axis=1)),
    "accuracy": StackedMetric(lambda y, stack: (stack == y).mean(axis=1)),
    "balanced_accuracy": StackedMetric(partial(_from_counts, RECALL, "macro")),
    "neg_log_loss": StackedMetric(lambda y, stack: -_log_loss(y, stack), ("predict_proba",)),
    "neg_brier_score": StackedMetric(
        lambda y, stack: -_squared_error(y, stack[:, :, 1]),
        ("predict_proba",),
        two_classes=True,
        of_label_one=True,
    ),
    "roc_auc": StackedMetric(partial(_from_ranking, roc_area), _RANKED, two_classes=True),
    "average_precision": StackedMetric(
        partial(_from_ranking, precision_area), _RANKED, two_classes=True, of_label_one=True
    ),
    **{
        ratio.name: StackedMetric(
            partial(_from_counts, ratio, "binary"), two_classes=True, of_label_one=True
        )
        for ratio in (PRECISION, RECALL, F1)
    },
    **{
        f"{ratio.name}_{average}": StackedMetric(partial(_from_counts, ratio, average))
        for ratio in (PRECISION, RECALL, F1)
        for average in ("macro", "weighted")
    },
}
