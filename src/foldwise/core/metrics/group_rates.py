"""The rates that `--fairness` compares among groups. Each is a mean over some of the rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics.base import Answers


@dataclass(frozen=True)
class GroupRate:
    """`values` gives a number for each row, or NaN where the row does not count."""

    name: str
    title: str
    values: Callable[[Answers], Array]
    is_share: bool = True


def _flagged(answers: Answers) -> Array:
    return np.asarray(answers.named == answers.positive, dtype=float)


def _found(answers: Answers) -> Array:
    return np.where(answers.y == answers.positive, _flagged(answers), np.nan)


def _false_alarm(answers: Answers) -> Array:
    return np.where(answers.y != answers.positive, _flagged(answers), np.nan)


def _right(answers: Answers) -> Array:
    return np.asarray(answers.named == answers.y, dtype=float)


def _excess_probability(answers: Answers) -> Array:
    """The probability less the outcome: of the positive class, or else of the class named."""
    judged = answers.named if answers.positive is None else answers.positive
    return np.asarray(answers.predicted[np.arange(len(answers.y)), judged] - (answers.y == judged))


def _excess(answers: Answers) -> Array:
    return np.asarray(answers.predicted - answers.y)


def _error(answers: Answers) -> Array:
    return np.asarray(np.abs(_excess(answers)))


_CALIBRATION = GroupRate("calibration", "predicted less actual share", _excess_probability, False)
_BY_TASK = {
    "binary": (
        GroupRate("flagged", "share flagged", _flagged),
        GroupRate("recall", "recall", _found),
        GroupRate("false_positive_rate", "false-positive rate", _false_alarm),
        _CALIBRATION,
    ),
    "multiclass": (GroupRate("accuracy", "accuracy", _right), _CALIBRATION),
    "regression": (
        GroupRate("error", "mean error", _error, False),
        GroupRate("bias", "predicted less actual value", _excess, False),
    ),
}


def rates_for(task: str) -> dict[str, GroupRate]:
    return {rate.name: rate for rate in _BY_TASK[task]}
