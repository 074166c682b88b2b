"""Predicted beside actual totals, for a count or an amount."""

from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.training import Training
from foldwise.steps.evaluation.means import Mean
from foldwise.steps.evaluation.predicted import Predicted
from foldwise.steps.evaluation.results import Estimate, Total
from foldwise.steps.selection.leaderboard import Leaderboard

DECILES = 10


def totals_of(
    training: Training, leaderboard: Leaderboard, held: Predicted
) -> tuple[list[Total], Total | None]:
    """By decile of the predicted rate, lowest first, and over all the rows."""
    if training.target.classes or training.rows.y.min() < 0:
        return [], None
    rows, exposure = held.rows, training.options.exposure
    rate = held.answers.predicted / (rows.table[exposure].to_numpy() if exposure else 1)
    counted = np.flatnonzero(rows.weight > 0)
    order = counted[np.argsort(rate[counted], kind="stable")]
    deciles = np.array_split(order, DECILES) if len(order) >= DECILES else []
    known = training.rows.take(leaderboard.scored_rows)
    squares = known.weight @ (known.y - leaderboard.predictions) ** 2
    dispersion = float(squares / max(known.weight @ known.y, 1e-300))
    return [_total(held, each, dispersion) for each in deciles], _total(held, order, dispersion)


def _total(held: Predicted, rows: Array, dispersion: float) -> Total:
    """The interval is that of the errors' sum, laid around the actual total.

    A hold-out may lack the few huge costs that make a total uncertain. So a row's variance is at
    least its prediction times the `dispersion` that the folds showed.
    """
    y, predicted, weight = held.rows.y, held.answers.predicted, held.rows.weight[rows]
    errors = y - predicted
    mean = Mean.of(errors[rows], weight, held.resampler.block[rows], float(errors.var()))
    usual = dispersion * float(weight**2 @ predicted[rows]) / float(weight.sum()) ** 2
    mean = replace(mean, variance=max(mean.variance, usual))
    expected = float(weight @ predicted[rows])
    low, high = (expected + float(weight.sum()) * bound for bound in mean.bounds(0.95))
    actual = float(weight @ y[rows])
    return Total(len(rows), expected, Estimate(actual, max(low, min(actual, 0.0)), high))
