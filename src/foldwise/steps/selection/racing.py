"""After the first fold: which candidates, and which of their settings, get the other folds."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.training import Training
from foldwise.families import Candidate
from foldwise.steps.selection.blending import greedy_weights
from foldwise.steps.selection.family_result import FamilyResult, combine_folds
from foldwise.steps.selection.folds import FoldResult, fold_scorer, run_fold
from foldwise.steps.selection.losses import errors_behind

# Standard errors behind the best, by the rows scored. Few rows miss the rare, costly mistakes.
HOPELESS_ERRORS = {200: 5.0, 1500: 2.0}
# A family this cheap, as a share of its wave's work, is finished anyway, for its line.
CHEAP = 0.01


@dataclass(frozen=True, eq=False)
class FirstFold:
    """A candidate's first fold, and what the race makes of it."""

    fold: FoldResult
    result: FamilyResult

    @property
    def candidate(self) -> Candidate:
        return self.result.candidate

    @property
    def wanted(self) -> list[int]:
        """The settings for the other folds."""
        fold = self.fold
        ranked = [
            fold.positions[at] for at in np.argsort(fold.losses) if np.isfinite(fold.losses[at])
        ]
        return self.candidate.learner.narrowed(ranked, fold.positions)

    def seconds_to_finish(self, training: Training) -> float:
        return self.candidate.seconds(self.wanted) * (min(len(training.folds), 5) - 1)


def run_first_fold(training: Training, candidate: Candidate, deadline: float | None) -> FirstFold:
    fold = run_fold(training, candidate, 0, list(range(len(candidate.learner.settings))), deadline)
    return FirstFold(fold, combine_folds(training, candidate, [fold]))


def race(
    entrants: list[FirstFold],
    finished: list[FamilyResult],
    work: float,
    reserve: float,
    training: Training,
) -> dict[str, str | None]:
    """For each entrant, most useful first, why it is dropped, or None if it goes on.

    A candidate goes on if it helps a blend of the first fold or is not clearly behind the best,
    for as long as the `work` that is left lasts. Only those that help may draw on its `reserve`.
    """
    reasons: dict[str, str | None] = {}
    running = [entrant for entrant in entrants if entrant.result.predictions]
    if not running:
        return reasons
    scorer, results = fold_scorer(training, [0]), [*(each.result for each in running), *finished]
    reduced = np.array([scorer.reduce(result.predictions[0]) for result in results])
    weights, losses = greedy_weights(reduced, scorer), scorer.reduced_losses(reduced)
    best = losses[losses.mean(axis=1).argmin()]
    hopeless = np.interp(len(best), list(HOPELESS_ERRORS), list(HOPELESS_ERRORS.values()))
    cheap = CHEAP * sum(entrant.seconds_to_finish(training) for entrant in running)
    for at in np.lexsort((losses.mean(axis=1), -weights)):
        if at >= len(running):
            continue
        entrant, reason = running[at], None
        seconds = entrant.seconds_to_finish(training)
        is_behind = not weights[at] and errors_behind(losses[at], best) > hopeless
        is_owed = (
            training.options.models
            or training.options.horizon
            or (training.options.simple and not is_behind)
        )
        is_first = not (reasons or finished)
        is_spared = is_owed or is_first or seconds < cheap
        if is_behind and not is_spared:
            reason = "clearly behind after the first fold"
        elif seconds > work - (0 if weights[at] else reserve) and not is_spared:
            reason = "the work went to more useful families"
        reasons[entrant.candidate.name] = reason
        work -= 0 if reason else seconds
    return reasons
