"""A family's folds put together: its setting, its out-of-fold predictions and its fold models."""

from dataclasses import dataclass, field, replace

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics import defined
from foldwise.core.training import Training
from foldwise.families import Candidate
from foldwise.runtime.blend import Member, Scaling
from foldwise.steps.selection.folds import (
    OUT_OF_TIME,
    FoldResult,
    fold_scorer,
    is_rescaled,
)
from foldwise.steps.selection.leaderboard import Entry, Trial, Tuned

ROWS_FOR_SCALING = 10_000


@dataclass(frozen=True)
class FamilyResult:
    """`predictions` has an array for each fold that ran. `setting` is the best over all of them.

    `members` are the fold models at that setting, where the family ships as a bag.
    """

    candidate: Candidate
    entry: Entry
    predictions: list[Array] = field(default_factory=list)
    setting: int = 0
    scaling: Scaling = field(default_factory=Scaling)
    members: list[Member] = field(default_factory=list)

    @property
    def tuned(self) -> Tuned:
        return Tuned(self.candidate, self.setting, self.scaling)


def entry_of(name: str, predictions: list[Array], training: Training) -> Entry:
    """The score of all out-of-fold predictions together, and its spread over the folds."""
    folds = list(range(len(predictions)))
    by_fold = [fold_scorer(training, [fold]).score(predictions[fold]) for fold in folds]
    known = [score for score in by_fold if score is not None]
    score = fold_scorer(training, folds).score(np.concatenate(predictions))
    return Entry(name, "scored", score, float(np.std(known, ddof=1)) if len(known) > 1 else None)


def combine_folds(
    training: Training, candidate: Candidate, folds: list[FoldResult]
) -> FamilyResult:
    """Put the folds together. None is scored with a setting or a scaling that was chosen on it.

    With the first fold alone there is no other to choose on; that score serves only the race.
    """
    seconds = sum(fold.seconds for fold in folds)
    error = next((fold.error for fold in folds if fold.error), None)
    common = [s for s in folds[0].positions if all(s in fold.positions for fold in folds)]
    losses = np.array([[fold.losses[fold.positions.index(s)] for s in common] for fold in folds])
    if not np.isfinite(losses.sum(axis=0)).any():
        status = "dropped" if error == OUT_OF_TIME else "failed"
        return FamilyResult(
            candidate, Entry(candidate.name, status, None, seconds=seconds, note=error or "")
        )
    losses[:, ~np.isfinite(losses.sum(axis=0))] = np.inf
    everyone = list(range(len(folds)))

    def chosen_on(others: list[int]) -> tuple[int, Scaling]:
        setting = common[int(losses[others].sum(axis=0).argmin())]
        scorer = fold_scorer(training, others)
        if not is_rescaled(training, candidate):
            return setting, scorer.plain_scaling()
        scores = np.concatenate([folds[other].scores_of(setting) for other in others])
        some = slice(None, None, -(-len(scores) // ROWS_FOR_SCALING))
        return setting, scorer.take(some).fitted_scaling(scores[some])

    predictions = []
    for at, fold in enumerate(folds):
        setting, scaling = chosen_on([other for other in everyone if other != at] or everyone)
        predictions.append(scaling.predictions(fold.scores_of(setting), bool(fold.coding.classes)))
    setting, scaling = chosen_on(everyone)
    trials = [_trial(candidate, folds, each) for each in common]
    notes = [folds[0].note, error and f"a setting failed: {error}"]
    notes += [f"fitted on {candidate.shape.rows:,} rows, for speed" if candidate.sampled else ""]
    entry = replace(
        entry_of(candidate.name, predictions, training),
        train_score=trials[common.index(setting)].train_score,
        settings=candidate.learner.settings[setting],
        seconds=seconds,
        note="; ".join(note for note in notes if note),
        path=candidate.learner.path,
        trials=trials,
    )
    members = [
        Member(
            candidate.name,
            1 / len(folds),
            fold.fit.encoder,
            fold.fit.model_at(candidate, fold.positions.index(setting)),
            fold.fit.coding,
            scaling,
        )
        for fold in folds
        if fold.fit is not None and len(folds) == len(training.folds)
    ]
    return FamilyResult(candidate, entry, predictions, setting, scaling, members)


def _trial(candidate: Candidate, folds: list[FoldResult], setting: int) -> Trial:
    settings = candidate.learner.settings[setting]
    for fold in folds:
        if not np.isfinite(fold.losses[fold.positions.index(setting)]):
            return Trial(settings, None, None, fold.error)
    scores = np.array([fold.scores[fold.positions.index(setting)] for fold in folds], dtype=float)
    with np.errstate(invalid="ignore"):
        means = np.nansum(scores, axis=0) / np.isfinite(scores).sum(axis=0)
    return Trial(settings, defined(means[0]), defined(means[1]))
