"""One candidate on one fold: encode, walk its settings, score them."""

from copy import copy as shallow_copy
from dataclasses import dataclass, field, replace
from time import thread_time, time
from typing import Any

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.training import Training
from foldwise.families import Candidate
from foldwise.families.grid import describe
from foldwise.families.learner import Lesson, Walk
from foldwise.runtime.blend import Reading, Scaling
from foldwise.runtime.features import Encoder
from foldwise.runtime.predictors import Constant
from foldwise.steps.data.splitting import scrambled
from foldwise.steps.selection.jobs import one_thread
from foldwise.steps.selection.losses import (
    errors_behind,
    essence,
    fitted_scaling,
    metric_score,
    row_losses,
)

# A fold is scored on at most this many rows, or predictions of all classes together.
MOST_SCORED_ROWS, MOST_SCORED_CELLS = 30_000, 200_000
ROWS_FOR_TRAINING_SCORE = 400
ROWS_FOR_QUICK_SCALING = 1500
OUT_OF_TIME = "the budget ran out"


@dataclass(frozen=True)
class Fit:
    """A candidate's settings, fitted on some rows. `walk` is None where the target is constant."""

    encoder: Encoder
    reading: Reading
    walk: Walk | None

    def estimator(self, candidate: Candidate, position: int) -> Any:
        if self.walk is None:
            return Constant(0.0)
        return candidate.learner.estimator(self.walk.fitted, position)


@dataclass(frozen=True)
class FoldResult:
    """For each of the `walked` settings: its outputs on the scored rows, and how good they are.

    `behind` is the standard errors by which it trails the fold's best. A failed setting has an
    infinite loss, and `error` is the first failure. `fit` is kept for a learner that bags.
    """

    walked: list[int] = field(default_factory=list)
    outputs: Array = field(default_factory=lambda: np.empty(0))
    reading: Reading = field(default_factory=lambda: Reading("predict"))
    losses: list[float] = field(default_factory=list)
    behind: list[float] = field(default_factory=list)
    scores: list[tuple[float | None, float | None]] = field(default_factory=list)
    fit: Fit | None = None
    error: str | None = None
    note: str = ""
    seconds: float = 0.0

    def scores_of(self, setting: int) -> Array:
        return self.reading.scores(self.outputs[self.walked.index(setting)].astype(float))


def scored_rows(training: Training, fold: int) -> Array:
    most = min(MOST_SCORED_ROWS, MOST_SCORED_CELLS // max(1, len(training.target.classes)))
    return _sample(training.folds[fold].score, most)


def unseen_share(training: Training) -> float:
    return 0.5 / len(training.rows)


def run_fold(
    training: Training, candidate: Candidate, fold: int, wanted: list[int], deadline: float | None
) -> FoldResult:
    if deadline is not None and time() > deadline:
        return FoldResult(error=OUT_OF_TIME)
    started = thread_time()
    try:
        with one_thread(), np.errstate(all="ignore"):
            result = _scored(training, candidate, fold, wanted, deadline)
    except Exception as error:  # noqa: BLE001 - the leaderboard lists it
        result = FoldResult(error=describe(error))
    return replace(result, seconds=thread_time() - started)


def fit_rows(
    training: Training,
    candidate: Candidate,
    rows: Array,
    wanted: list[int],
    scored: Array | None = None,
    copy: int = 0,
    deadline: float | None = None,
) -> Fit:
    """Fit on `rows` alone. With `scored`, the queries are those rows and a few of the fitted.

    A fold passes its number as `copy`; the first one stops early.
    """
    y = training.rows.y[rows]
    encoder = shallow_copy(candidate.encoder)
    X = encoder.fit_transform(training.columnar.take(rows), y, training.rows.units[rows])
    reading = _reading(candidate, y, len(training.target.classes))
    if (y == y[0]).all():
        return Fit(encoder, replace(reading, method="predict"), None)
    queries, stop_on = [], None
    if scored is not None:
        own = _sample(np.arange(len(rows)), ROWS_FOR_TRAINING_SCORE)
        queries = [encoder.transform(training.columnar.take(scored)), X[own]]
        stop_on = _as_learned(training.rows.y[scored], reading) if copy == 0 else None
    classes = 0 if reading.present is None else len(reading.present)
    lesson = Lesson(X, _as_learned(y, reading), classes, queries, stop_on, deadline, copy)
    return Fit(encoder, reading, candidate.learner.walk(lesson, wanted))


def rows_to_fit(training: Training, candidate: Candidate, rows: Array) -> Array:
    """All of `rows`, or as many as the candidate can afford: the newest, under `--time`."""
    if not candidate.sampled:
        return rows
    if training.splitter.ordered:
        return rows[-candidate.shape.rows :]
    some = _sample(rows, candidate.shape.rows)
    if not training.target.classes:
        return some
    y = training.rows.y
    is_rare = np.bincount(y[rows]) * len(some) / len(rows) < 5
    return np.union1d(some, rows[is_rare[y[rows]]])


def _sample(rows: Array, most: int) -> Array:
    if len(rows) <= most:
        return rows
    return np.sort(rows[np.argsort(scrambled(rows, len(rows)))[:most]])


def _reading(candidate: Candidate, y: Array, classes: int) -> Reading:
    learner = candidate.learner
    if classes:
        reading = Reading(learner.method, classes, np.unique(y))
        # A vote of zero says that a class is unlikely, not that it is impossible.
        return replace(reading, floor=0.02 / classes) if learner.needs_scaling else reading
    values = np.log(y) if candidate.log_target else y
    if not learner.standardises_target and np.ptp(y):
        return Reading("predict")
    log_range = np.array([values.min() - 1, values.max() + 0.3]) if candidate.log_target else None
    centre, spread = float(values.mean()), float(values.std()) or 1.0
    return Reading("predict", centre=centre, spread=spread, log_range=log_range)


def _as_learned(y: Array, reading: Reading) -> Array:
    """The target as the learner sees it; a class that it never saw is -1."""
    if reading.present is not None:
        return np.where(np.isin(y, reading.present), np.searchsorted(reading.present, y), -1)
    return ((y if reading.log_range is None else np.log(y)) - reading.centre) / reading.spread


def is_rescaled(training: Training, candidate: Candidate) -> bool:
    if training.target.classes:
        return candidate.learner.needs_scaling
    return candidate.log_target and training.metric.name != "mae"


def _scored(
    training: Training, candidate: Candidate, fold: int, wanted: list[int], deadline: float | None
) -> FoldResult:
    rows = rows_to_fit(training, candidate, training.folds[fold].fit)
    scored = scored_rows(training, fold)
    y, own_y = (training.rows.y[at] for at in (scored, rows))
    own_y = own_y[_sample(np.arange(len(rows)), ROWS_FOR_TRAINING_SCORE)]
    fit = fit_rows(training, candidate, rows, wanted, scored, fold, deadline)
    blank = [np.zeros((len(wanted), len(truth), 1)) for truth in (y, own_y)]
    walk = fit.walk or Walk(blank, None)
    classified, errors = bool(training.target.classes), dict(walk.errors)
    losses = []
    scores: list[tuple[float | None, float | None]] = []
    for at, (output, own_output) in enumerate(zip(*walk.outputs, strict=True)):
        if at in errors or not np.isfinite(output).all():
            errors.setdefault(at, "its predictions are not finite numbers")
            losses.append(np.full(len(y), np.inf))
            scores.append((None, None))
            continue
        raw, own_raw = (fit.reading.scores(each.astype(float)) for each in (output, own_output))
        scaling = Scaling(unseen=unseen_share(training))
        if is_rescaled(training, candidate):
            # This only ranks settings; the family's score uses a scaling from the other folds.
            some = _sample(np.arange(len(y)), ROWS_FOR_QUICK_SCALING)
            scaling = fitted_scaling(raw[some], y[some], scaling.unseen)
        predicted, own_predicted = (scaling.predictions(r, classified) for r in (raw, own_raw))
        losses.append(row_losses(essence(predicted, y), training))
        scores.append(
            (metric_score(predicted, y, training), metric_score(own_predicted, own_y, training))
        )
    totals = [float(each.sum()) for each in losses]
    best = losses[int(np.argmin(totals))]
    kept = replace(fit, walk=fit.walk and replace(fit.walk, outputs=[]))
    return FoldResult(
        walked=wanted[: len(totals)],
        outputs=walk.outputs[0],
        reading=fit.reading,
        losses=totals,
        behind=[errors_behind(each, best) for each in losses],
        scores=scores,
        fit=kept if candidate.learner.bags and not training.splitter.ordered else None,
        error=next(iter(errors.values()), None),
        note=walk.note,
    )
