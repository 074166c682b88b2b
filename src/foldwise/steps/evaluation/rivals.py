"""What a model has to beat: a guess without the features, and the user's rule."""

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics import Answers
from foldwise.core.training import Rows, Training
from foldwise.steps.data.expressions import Expression


def constant_answers(training: Training, rows: Rows, median: bool = False) -> Answers:
    """The training rows' class shares, mean or median, for every row."""
    y = training.rows.y
    guess = np.median(y) if median else _guess(y, training)
    predicted = np.broadcast_to(guess, (len(rows), *np.shape(guess)))
    return Answers(rows.y, predicted, training.target.positive)


def rule_answers(rule: Expression, training: Training, rows: Rows) -> Answers:
    """A formula gives its value. Each side of a condition gives what its training rows hold."""
    y, positive = training.rows.y, training.target.positive
    values = rule.values(rows.table)
    if not rule.is_condition:
        return Answers(rows.y, np.where(np.isfinite(values), values, y.mean()))
    holds = rule.mask(training.rows.table)
    sides = np.array([_guess(y[side] if side.any() else y, training) for side in (~holds, holds)])
    decided = None
    if positive is not None:
        # A rule divides the rows in two, even where neither side has a majority of positives.
        flags = values if sides[1, positive] >= sides[0, positive] else ~values
        decided = np.where(flags, positive, 1 - positive)
    return Answers(rows.y, sides[values.astype(int)], positive, decided)


def _guess(y: Array, training: Training) -> Array:
    if not training.target.classes:
        return np.asarray(y.mean())
    # Half a row for an absent class keeps one surprise from deciding the log loss.
    counts = np.maximum(np.bincount(y, minlength=len(training.target.classes)), 0.5)
    return np.asarray(counts / counts.sum())
