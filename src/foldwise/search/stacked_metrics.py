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

Formula = Callable[[Array, Array], Any]


@dataclass(frozen=True)
class StackedMetric:
    """It reads the first of `methods` that the model has.

    `two_classes` limits it to those, and `of_label_one` further to a second class labelled 1.
    """

    formula: Formula
    methods: tuple[str, ...] = ("predict",)
    for_classes: bool = True
    two_classes: bool = False
    of_label_one: bool = False


def _squared_error(y: Array, stack: Array) -> Any:
    errors = stack - y
    return np.einsum("ij,ij->i", errors, errors) / len(y)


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


def _counts(y: Array, stack: Array) -> tuple[Array, Array, Array]:
    """For each setting and class: hits, true rows and named rows."""
    true = np.bincount(y)
    cells = stack + len(true) * np.arange(len(stack))[:, None]
    hits, named = (
        np.bincount(chosen, minlength=len(stack) * len(true)).reshape(len(stack), -1)
        for chosen in (cells[stack == y], cells.ravel())
    )
    return hits, true, named


_RATIOS: dict[str, Callable[[Array, Array, Array], Any]] = {
    "precision": lambda hits, true, named: hits / named,
    "recall": lambda hits, true, named: hits / true,
    "f1": lambda hits, true, named: 2 * hits / (true + named),
}


def _from_counts(ratio: str, average: str, y: Array, stack: Array) -> Any:
    hits, true, named = _counts(y, stack)
    by_class = _RATIOS[ratio](hits, true, named)
    if average == "binary":
        return by_class[:, 1]
    return np.average(by_class, axis=1, weights=true if average == "weighted" else None)


def _from_ranking(area: Callable[[Array, Array], float], y: Array, stack: Array) -> Any:
    """`area` takes the positive and negative rows at or above each distinct score."""
    scores = stack[:, :, 1] if stack.ndim == 3 else stack
    areas = []
    for score, order in zip(scores, np.argsort(-scores, axis=1), strict=True):
        ends = np.append(np.flatnonzero(np.diff(score[order])), len(y) - 1)
        positives = np.cumsum(y[order])[ends]
        areas.append(area(positives, ends + 1 - positives))
    return areas


def _roc_area(positives: Array, negatives: Array) -> float:
    heights = positives + np.append(0, positives[:-1])
    return float(np.diff(negatives, prepend=0) @ heights / (2 * positives[-1] * negatives[-1]))


def _precision_area(positives: Array, negatives: Array) -> float:
    precision = positives / (positives + negatives)
    return float(np.diff(positives, prepend=0) @ precision / positives[-1])


def _of_values(formula: Formula) -> StackedMetric:
    return StackedMetric(formula, for_classes=False)


_RANKED = ("decision_function", "predict_proba")
STACKED_METRICS = {
    "r2": _of_values(lambda y, stack: 1 - _squared_error(y, stack) / y.var()),
    "explained_variance": _of_values(lambda y, stack: 1 - (y - stack).var(axis=1) / y.var()),
    "neg_mean_squared_error": _of_values(lambda y, stack: -_squared_error(y, stack)),
    "neg_root_mean_squared_error": _of_values(lambda y, stack: -np.sqrt(_squared_error(y, stack))),
    "neg_mean_absolute_error": _of_values(lambda y, stack: -np.abs(stack - y).mean(axis=1)),
    "neg_median_absolute_error": _of_values(lambda y, stack: -np.median(abs(stack - y), axis=1)),
    "neg_mean_absolute_percentage_error": _of_values(lambda y, stack: -_relative_error(y, stack)),
    "neg_max_error": _of_values(lambda y, stack: -np.abs(stack - y).max(axis=1)),
    "accuracy": StackedMetric(lambda y, stack: (stack == y).mean(axis=1)),
    "balanced_accuracy": StackedMetric(partial(_from_counts, "recall", "macro")),
    "neg_log_loss": StackedMetric(lambda y, stack: -_log_loss(y, stack), ("predict_proba",)),
    "neg_brier_score": StackedMetric(
        lambda y, stack: -_squared_error(y, stack[:, :, 1]),
        ("predict_proba",),
        two_classes=True,
        of_label_one=True,
    ),
    "roc_auc": StackedMetric(partial(_from_ranking, _roc_area), _RANKED, two_classes=True),
    "average_precision": StackedMetric(
        partial(_from_ranking, _precision_area), _RANKED, two_classes=True, of_label_one=True
    ),
    **{
        ratio: StackedMetric(
            partial(_from_counts, ratio, "binary"), two_classes=True, of_label_one=True
        )
        for ratio in _RATIOS
    },
    **{
        f"{ratio}_{average}": StackedMetric(partial(_from_counts, ratio, average))
        for ratio in _RATIOS
        for average in ("macro", "weighted")
    },
}
