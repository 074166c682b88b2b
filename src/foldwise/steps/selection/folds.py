"""One candidate on one fold: encode, fit its settings, score them."""

from copy import copy
from dataclasses import dataclass, field, replace
from time import thread_time, time
from typing import Any

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.training import Training
from foldwise.families import Candidate
from foldwise.families.grid import describe
from foldwise.families.learner import FitInputs, FittedPath
from foldwise.families.targets import exposures, learned_values, row_weights
from foldwise.runtime.blend import TargetCoding
from foldwise.runtime.features import Encoder
from foldwise.runtime.predictors import Constant
from foldwise.steps.data.hashing import scrambled
from foldwise.steps.selection.jobs import one_thread
from foldwise.steps.selection.losses import Scorer

# A fold is scored on at most this many rows, or predictions of all classes together.
MOST_SCORED_ROWS, MOST_SCORED_CELLS = 30_000, 200_000
ROWS_FOR_TRAINING_SCORE = 400
ROWS_FOR_QUICK_SCALING = 1500
OUT_OF_TIME = "the budget ran out"


@dataclass(frozen=True)
class Fit:
    """A candidate's settings, fitted on some rows. `path` is None where the target is constant."""

    encoder: Encoder
    coding: TargetCoding
    path: FittedPath | None

    def model_at(self, candidate: Candidate, position: int) -> Any:
        if self.path is None:
            return Constant(0.0)
        return candidate.learner.model_at(self.path.fitted, position)


@dataclass(frozen=True)
class FoldResult:
    """For each setting at `positions`: its outputs on the scored rows, and how good they are.

    A failed setting has an infinite loss, and `error` is the first failure. `fit` is kept for a
    learner that bags. `exposure` is that of the scored rows.
    """

    positions: list[int] = field(default_factory=list)
    outputs: Array = field(default_factory=lambda: np.empty(0))
    coding: TargetCoding = field(default_factory=lambda: TargetCoding("predict"))
    losses: list[float] = field(default_factory=list)
    scores: list[tuple[float | None, float | None]] = field(default_factory=list)
    fit: Fit | None = None
    error: str | None = None
    note: str = ""
    seconds: float = 0.0
    exposure: Array | None = None

    def scores_of(self, setting: int) -> Array:
        return _scores(self.coding, self.outputs[self.positions.index(setting)], self.exposure)


def _scores(coding: TargetCoding, output: Array, exposure: Array | None) -> Array:
    scores = coding.scores(output.astype(float))
    return scores if exposure is None else scores * exposure


def scored_rows(training: Training, fold: int) -> Array:
    most = min(MOST_SCORED_ROWS, MOST_SCORED_CELLS // max(1, len(training.target.classes)))
    return _sample(training.folds[fold].score, most)


def fold_scorer(training: Training, folds: list[int]) -> Scorer:
    return Scorer.of(training, np.concatenate([scored_rows(training, fold) for fold in folds]))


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
    replicate: int = 0,
    deadline: float | None = None,
) -> Fit:
    """Fit on `rows` alone. With `scored`, the queries are those rows and a few of the fitted.

    A fold passes its number as `replicate`; the first one stops early.
    """
    y, weights = learned_values(training, rows), row_weights(training)
    weight = None if weights is None else weights[rows]
    encoder = copy(candidate.encoder)
    X = encoder.fit_transform(training.columnar.take(rows), y, training.rows.units[rows], weight)
    coding = _coding(candidate, y, weight, len(training.target.classes))
    if (y == y[0]).all():
        return Fit(encoder, replace(coding, method="predict"), None)
    classes = 0 if coding.present is None else len(coding.present)
    inputs = FitInputs(
        X, _as_learned(y, coding, candidate), classes, [], None, deadline, replicate, weight
    )
    if candidate.shape.monotone:
        # The learner's one output speaks for the second class.
        turned = -1 if training.target.positive == 0 else 1
        inputs = replace(inputs, directions=turned * encoder.directions_)
    if scored is not None:
        own = _sample(np.arange(len(rows)), ROWS_FOR_TRAINING_SCORE)
        queries = [encoder.transform(training.columnar.take(scored)), X.take(own, axis=0)]
        inputs = replace(inputs, queries=queries)
    if scored is not None and replicate == 0:
        inputs = replace(
            inputs,
            validation_y=_as_learned(learned_values(training, scored), coding, candidate),
            validation_weight=None if weights is None else weights[scored],
        )
    return Fit(encoder, coding, candidate.learner.fit_path(inputs, wanted))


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


def _coding(candidate: Candidate, y: Array, weight: Array | None, classes: int) -> TargetCoding:
    learner = candidate.learner
    if classes:
        coding = TargetCoding(learner.method, classes, np.unique(y))
        # A vote of zero says that a class is unlikely, not that it is impossible.
        return replace(coding, floor=0.02 / classes) if learner.needs_scaling else coding
    if learner.power is not None and y.any():
        centre = float(np.log(np.average(y, weights=weight)))
        return TargetCoding(
            "predict", centre=centre, log_range=np.array([centre - 15, np.log(y.max()) + 0.3])
        )
    values = np.log(y) if candidate.log_target else y
    if not learner.standardises_target and np.ptp(y):
        return TargetCoding("predict")
    log_range = np.array([values.min() - 1, values.max() + 0.3]) if candidate.log_target else None
    centre = float(np.average(values, weights=weight))
    spread = float(np.sqrt(np.average((values - centre) ** 2, weights=weight))) or 1.0
    return TargetCoding("predict", centre=centre, spread=spread, log_range=log_range)


def _as_learned(y: Array, coding: TargetCoding, candidate: Candidate) -> Array:
    """The target as the learner sees it; a class that it never saw is -1."""
    if coding.present is not None:
        return np.where(np.isin(y, coding.present), np.searchsorted(coding.present, y), -1)
    if candidate.learner.power is not None:
        return np.asarray(y / np.exp(coding.centre))
    return np.asarray(
        ((y if coding.log_range is None else np.log(y)) - coding.centre) / coding.spread
    )


def is_rescaled(training: Training, candidate: Candidate) -> bool:
    if training.target.classes:
        return candidate.learner.needs_scaling
    return candidate.log_target and training.metric.objective.estimates_mean


def _scored(
    training: Training, candidate: Candidate, fold: int, wanted: list[int], deadline: float | None
) -> FoldResult:
    rows = rows_to_fit(training, candidate, training.folds[fold].fit)
    scored = scored_rows(training, fold)
    scorer = Scorer.of(training, scored)
    own_rows = rows[_sample(np.arange(len(rows)), ROWS_FOR_TRAINING_SCORE)]
    own = Scorer.of(training, own_rows)
    exposure, own_exposure = exposures(training, scored), exposures(training, own_rows)
    fit = fit_rows(training, candidate, rows, wanted, scored, fold, deadline)
    blank = [np.zeros((len(wanted), len(each.y), 1)) for each in (scorer, own)]
    path = fit.path or FittedPath(blank, None)
    classified, errors = bool(training.target.classes), dict(path.errors)
    losses = []
    scores: list[tuple[float | None, float | None]] = []
    for at, (output, own_output) in enumerate(zip(*path.outputs, strict=True)):
        if at in errors or not np.isfinite(output).all():
            errors.setdefault(at, "its predictions are not finite numbers")
            losses.append(np.full(len(scored), np.inf))
            scores.append((None, None))
            continue
        raw = _scores(fit.coding, output, exposure)
        own_raw = _scores(fit.coding, own_output, own_exposure)
        scaling = scorer.plain_scaling()
        if is_rescaled(training, candidate):
            # This only ranks settings; the family's score uses a scaling from the other folds.
            some = _sample(np.arange(len(scored)), ROWS_FOR_QUICK_SCALING)
            scaling = scorer.take(some).fitted_scaling(raw[some])
        predicted, own_predicted = (scaling.predictions(r, classified) for r in (raw, own_raw))
        losses.append(scorer.losses(predicted))
        scores.append((scorer.score(predicted), own.score(own_predicted)))
    totals = [float(each.sum()) for each in losses]
    kept = replace(fit, path=fit.path and replace(fit.path, outputs=[]))
    return FoldResult(
        positions=wanted[: len(totals)],
        outputs=path.outputs[0],
        coding=fit.coding,
        losses=totals,
        scores=scores,
        fit=kept if candidate.learner.bags and not training.splitter.ordered else None,
        error=next(iter(errors.values()), None),
        note=path.note,
        exposure=exposure,
    )
