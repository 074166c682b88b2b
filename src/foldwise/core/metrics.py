"""The metrics. Each scores a stack of predictions, or one prediction under a stack of weights.

Weights stand for resampled rows, so that an interval costs a few matrix products.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError, unknown_name

SMALLEST_PROBABILITY = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Answers:
    """The truth beside one model's predictions.

    `predicted` is (n,) values or (n, classes) probabilities. `decided` holds the classes named,
    by default the likeliest. `positive` is the positive class of a binary task; with more classes,
    a metric is the mean over the classes that occur.
    """

    y: Array
    predicted: Array
    positive: int | None = None
    decided: Array | None = None

    @property
    def named(self) -> Array:
        return self.predicted.argmax(axis=1) if self.decided is None else self.decided

    @property
    def judged_classes(self) -> list[int]:
        return list(np.unique(self.y)) if self.positive is None else [self.positive]


Formula = Callable[[Answers, Array], Array]


@dataclass(frozen=True)
class Metric:
    """`formula` maps answers and (resamples, n) row weights to a score for each resample."""

    name: str
    title: str
    formula: Formula
    for_classes: bool
    greater_is_better: bool
    uses_threshold: bool = False

    def scores(self, answers: Answers, weights: Array) -> Array:
        """NaN stands for undefined."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.formula(answers, weights)

    def score(self, answers: Answers) -> float | None:
        return defined(self.scores(answers, np.ones((1, len(answers.y))))[0])

    def loss(self, score: float | None) -> float:
        """The score turned so that lower is better; an undefined one is worst."""
        if score is None:
            return np.inf
        return -score if self.greater_is_better else score


def defined(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _mean(values: Array, weights: Array) -> Array:
    return np.asarray(weights @ values / weights.sum(axis=1))


def _log_loss(answers: Answers, weights: Array) -> Array:
    of_truth = answers.predicted[np.arange(len(answers.y)), answers.y].astype(float)
    return _mean(-np.log(np.maximum(of_truth, SMALLEST_PROBABILITY)), weights)


def _accuracy(answers: Answers, weights: Array) -> Array:
    return _mean(answers.named == answers.y, weights)


def _over_classes(per_class: Array) -> Array:
    """The mean of (resamples, classes) over the classes for which it is defined."""
    return np.asarray(np.nansum(per_class, axis=1) / np.isfinite(per_class).sum(axis=1))


def _from_counts(ratio: Callable[[Array, Array, Array], Array]) -> Formula:
    """A metric of each class's hits, true rows and named rows."""

    def formula(answers: Answers, weights: Array) -> Array:
        classes = np.array(answers.judged_classes)
        is_true, is_named = answers.y[:, None] == classes, answers.named[:, None] == classes
        true = weights @ is_true
        per_class = ratio(weights @ (is_true & is_named), true, weights @ is_named)
        if answers.positive is None:
            # A class that is never named counts against the mean, as in scikit-learn.
            per_class = np.where(true > 0, np.nan_to_num(per_class), np.nan)
        return _over_classes(per_class)

    return formula


def _from_ranking(area: Callable[[Array, Array], Array]) -> Formula:
    """A metric of the positive and negative weight at each distinct score, highest first."""

    def of_class(is_true: Array, score: Array, weights: Array) -> Array:
        order = np.argsort(-score)
        starts = np.flatnonzero(np.diff(score[order], prepend=np.inf))
        ordered = weights[:, order]
        positives = np.add.reduceat(ordered * is_true[order], starts, axis=1)
        return area(positives, np.add.reduceat(ordered, starts, axis=1) - positives)

    def formula(answers: Answers, weights: Array) -> Array:
        y, predicted = answers.y, answers.predicted
        areas = [of_class(y == c, predicted[:, c], weights) for c in answers.judged_classes]
        return _over_classes(np.column_stack(areas))

    return formula


def _roc_area(positives: Array, negatives: Array) -> Array:
    above = positives.cumsum(axis=1) - positives / 2
    pairs = positives.sum(axis=1) * negatives.sum(axis=1)
    return np.asarray((above * negatives).sum(axis=1) / pairs)


def _precision_area(positives: Array, negatives: Array) -> Array:
    precision = positives.cumsum(axis=1) / np.maximum((positives + negatives).cumsum(axis=1), 1e-9)
    return np.asarray((precision * positives).sum(axis=1) / positives.sum(axis=1))


def _mse(answers: Answers, weights: Array) -> Array:
    return _mean((answers.y - answers.predicted) ** 2, weights)


def _rmse(answers: Answers, weights: Array) -> Array:
    return np.asarray(np.sqrt(_mse(answers, weights)))


def _mae(answers: Answers, weights: Array) -> Array:
    return _mean(np.abs(answers.y - answers.predicted), weights)


def _r2(answers: Answers, weights: Array) -> Array:
    shifted = answers.y - answers.y[0]
    variance = _mean(shifted**2, weights) - _mean(shifted, weights) ** 2
    return np.asarray(1 - _mse(answers, weights) / variance)


_recall = _from_counts(lambda hits, true, named: hits / true)
_precision = _from_counts(lambda hits, true, named: hits / named)
_f1 = _from_counts(lambda hits, true, named: 2 * hits / (true + named))

METRICS = {
    metric.name: metric
    for metric in (
        Metric("log_loss", "log loss", _log_loss, True, greater_is_better=False),
        Metric("accuracy", "accuracy", _accuracy, True, True, uses_threshold=True),
        Metric("recall", "recall", _recall, True, True, uses_threshold=True),
        Metric("precision", "precision", _precision, True, True, uses_threshold=True),
        Metric("f1", "F1", _f1, True, True, uses_threshold=True),
        Metric("roc_auc", "ROC AUC", _from_ranking(_roc_area), True, True),
        Metric(
            "average_precision", "average precision", _from_ranking(_precision_area), True, True
        ),
        Metric("rmse", "RMSE", _rmse, False, greater_is_better=False),
        Metric("mse", "MSE", _mse, False, greater_is_better=False),
        Metric("mae", "MAE", _mae, False, greater_is_better=False),
        Metric("r2", "R²", _r2, False, greater_is_better=True),
    )
}


def metrics_for(task: str) -> dict[str, Metric]:
    return {n: m for n, m in METRICS.items() if m.for_classes == (task != "regression")}


def metric_named(name: str | None, task: str) -> Metric:
    """The named metric, or the task's default."""
    fitting = metrics_for(task)
    if name is None:
        return next(iter(fitting.values()))
    key = name.strip().casefold().replace("-", "_").replace(" ", "_")
    if key not in METRICS:
        raise unknown_name("metric", name, fitting)
    if key not in fitting:
        raise InputError(
            f"The metric '{name}' does not apply to a {task} task.",
            f"Choose from {', '.join(fitting)}, or set --task.",
        )
    return fitting[key]
