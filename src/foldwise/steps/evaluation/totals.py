"""Predicted beside actual totals, for a count or an amount."""

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.training import Training
from foldwise.steps.evaluation.means import Mean
from foldwise.steps.evaluation.predicted import Predicted
from foldwise.steps.evaluation.results import Estimate, Total

DECILES = 10


def totals_of(training: Training, held: Predicted) -> tuple[list[Total], Total | None]:
    """By decile of the predicted rate, lowest first, and over all the rows."""
    if training.target.classes or training.rows.y.min() < 0:
        return [], None
    rows, exposure = held.rows, training.options.exposure
    rate = held.answers.predicted / (rows.table[exposure].to_numpy() if exposure else 1)
    counted = np.flatnonzero(rows.weight > 0)
    order = counted[np.argsort(rate[counted], kind="stable")]
    deciles = np.array_split(order, DECILES) if len(order) >= DECILES else []
    return [_total(held, decile) for decile in deciles], _total(held, order)


def _total(held: Predicted, rows: Array) -> Total:
    """The interval is that of the errors' sum, laid around the actual total."""
    y, predicted, weight = held.rows.y, held.answers.predicted, held.rows.weight[rows]
    errors = y - predicted
    mean = Mean.of(errors[rows], weight, held.resampler.block[rows], float(errors.var()))
    expected = float(weight @ predicted[rows])
    low, high = (expected + float(weight.sum()) * bound for bound in mean.bounds(0.95))
    actual = float(weight @ y[rows])
    return Total(len(rows), expected, Estimate(actual, max(low, min(actual, 0.0)), high))
