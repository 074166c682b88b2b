"""What a model has to beat: predictions that need no model, and the user's rule."""

from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics import Answers
from foldwise.core.rows import Rows
from foldwise.core.training import Training
from foldwise.steps.data.expressions import Expression
from foldwise.steps.data.history import History
from foldwise.steps.data.splitters.random import constant_guess


def plain_rivals(training: Training, holdout: Rows) -> dict[str, Answers]:
    """What a sensible person would predict without a model, by name. The constant comes first."""
    rates = training.splitter.rivals(
        _as_rates(training, training.rows), training.target, _as_rates(training, holdout)
    )
    rivals = {name: _answers(training, holdout, each) for name, each in rates.items()}
    if not training.metric.objective.estimates_mean:
        rivals["median"] = constant_answers(training, holdout, median=True)
    if training.options.exposure is not None:
        return {f"{name} rate": answers for name, answers in rivals.items()}
    return rivals


def fold_rivals(training: Training) -> tuple[Array, dict[str, Answers]]:
    """The training rows that the folds score, and each rival's answers from the fold's fit rows."""
    parts = [
        plain_rivals(replace(training, rows=training.rows.take(f.fit)), training.rows.take(f.score))
        for f in training.folds
    ]
    scored = np.concatenate([fold.score for fold in training.folds])
    order = np.argsort(scored)
    rows = training.rows.take(scored[order])
    return scored[order], {
        name: Answers(
            rows.y,
            np.concatenate([part[name].predicted for part in parts])[order],
            training.target.positive,
            weight=rows.weight,
        )
        for name in parts[0]
        if all(name in part for part in parts)
    }


def previous_step(training: Training, holdout: Rows) -> Answers | None:
    """Each held-out row's own previous value: no rival, as it is known only one step ahead."""
    time = training.splitter.row_keys.time
    if time is None or training.options.horizon:
        return None
    history = History(_as_rates(training, training.rows), training.target, time)
    return _answers(training, holdout, history.previous_step(_as_rates(training, holdout)))


def constant_answers(training: Training, rows: Rows, median: bool = False) -> Answers:
    """The training rows' class shares or mean for every row; or the metric's own best constant."""
    known = _as_rates(training, training.rows)
    guess = constant_guess(known.y, known.weight, training.target)
    if median:
        guess = np.asarray(training.metric.objective.best_constant(known.y, known.weight))
    return _answers(training, rows, np.broadcast_to(guess, (len(rows), *guess.shape)))


def rule_answers(rule: Expression, training: Training, rows: Rows) -> Answers:
    """A formula gives its value. Each side of a condition gives what its training rows hold."""
    values, positive = rule.values(rows.table), training.target.positive
    if not rule.is_condition:
        constant = constant_answers(training, rows)
        values = np.where(np.isfinite(values), values, constant.predicted)
        return replace(constant, predicted=values)
    known, holds = _as_rates(training, training.rows), rule.mask(training.rows.table)
    masks = [side if side.any() else ~side for side in (~holds, holds)]
    sides = np.array([constant_guess(known.y[m], known.weight[m], training.target) for m in masks])
    answers = _answers(training, rows, sides[values.astype(int)])
    if positive is None:
        return answers
    # A rule divides the rows in two, even where neither side has a majority of positives.
    flags = values if sides[1, positive] >= sides[0, positive] else ~values
    return replace(answers, decided=np.where(flags, positive, 1 - positive))


def _as_rates(training: Training, rows: Rows) -> Rows:
    """Under an exposure, a plain guess is a rate, and a row counts by its exposure."""
    if training.options.exposure is None:
        return rows
    exposure = rows.table[training.options.exposure].to_numpy()
    return replace(rows, y=rows.y / exposure, weight=rows.weight * exposure)


def _answers(training: Training, rows: Rows, rates: Array) -> Answers:
    if training.options.exposure is not None:
        rates = rates * rows.table[training.options.exposure].to_numpy()
    return Answers(rows.y, rates, training.target.positive, None, rows.weight, rows.scale)
