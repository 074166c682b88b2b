"""What a model has to beat: a guess without the features, and the user's rule."""

import numpy as np

from foldwise.core.metrics import Answers
from foldwise.core.rows import Rows
from foldwise.core.training import Training
from foldwise.steps.data.expressions import Expression
from foldwise.steps.data.splitters.random import constant_guess


def plain_rivals(training: Training, holdout: Rows) -> dict[str, Answers]:
    """What a sensible person would predict without a model, by name. The constant comes first."""
    predictions = training.splitter.rivals(training.rows, training.target, holdout)
    positive = training.target.positive
    return {name: Answers(holdout.y, each, positive) for name, each in predictions.items()}


def constant_answers(training: Training, rows: Rows, median: bool = False) -> Answers:
    """The training rows' class shares, mean or median, for every row."""
    y = training.rows.y
    guess = np.median(y) if median else constant_guess(y, training.target)
    predicted = np.broadcast_to(guess, (len(rows), *np.shape(guess)))
    return Answers(rows.y, predicted, training.target.positive)


def rule_answers(rule: Expression, training: Training, rows: Rows) -> Answers:
    """A formula gives its value. Each side of a condition gives what its training rows hold."""
    y, positive = training.rows.y, training.target.positive
    values = rule.values(rows.table)
    if not rule.is_condition:
        return Answers(rows.y, np.where(np.isfinite(values), values, y.mean()))
    holds = rule.mask(training.rows.table)
    sides = np.array(
        [constant_guess(y[side] if side.any() else y, training.target) for side in (~holds, holds)]
    )
    decided = None
    if positive is not None:
        # A rule divides the rows in two, even where neither side has a majority of positives.
        flags = values if sides[1, positive] >= sides[0, positive] else ~values
        decided = np.where(flags, positive, 1 - positive)
    return Answers(rows.y, sides[values.astype(int)], positive, decided)
