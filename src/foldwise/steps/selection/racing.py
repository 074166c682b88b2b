"""After the first fold: which candidates, and which of their settings, get the other folds."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.training import Training
from foldwise.families import Candidate
from foldwise.steps.selection.blending import essences_on, greedy_weights
from foldwise.steps.selection.family_result import FamilyResult, put_together
from foldwise.steps.selection.folds import FoldResult, run_fold
from foldwise.steps.selection.losses import errors_behind, row_losses

# Standard errors behind the best, by the rows scored. Few rows miss the rare, costly mistakes.
HOPELESS_ERRORS = {200: 5.0, 1500: 2.0}
# A family this cheap, as a share of its wave's work, is finished anyway, for its line.
CHEAP = 0.01


@dataclass(frozen=True, eq=False)
class Heat:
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
        ranked = [fold.walked[at] for at in np.argsort(fold.losses) if np.isfinite(fold.losses[at])]
        return self.candidate.learner.narrowed(ranked, fold.walked)

    def seconds_to_finish(self, training: Training) -> float:
        return self.candidate.seconds(self.wanted) * (min(len(training.folds), 5) - 1)


def run_heat(training: Training, candidate: Candidate, deadline: float | None) -> Heat:
    fold = run_fold(training, candidate, 0, list(range(len(candidate.learner.settings))), deadline)
    return Heat(fold, put_together(training, candidate, [fold]))


def judge(
    heats: list[Heat], finished: list[FamilyResult], work: float, training: Training
) -> dict[str, str | None]:
    """For each heat, most useful first, why it is dropped, or None if it goes on.

    A candidate goes on if it helps a blend of the first fold or is not clearly behind the best,
    for as long as the `work` that is left lasts.
    """
    reasons: dict[str, str | None] = {}
    running = [heat for heat in heats if heat.result.predictions]
    if not running:
        return reasons
    essences = essences_on([*(heat.result for heat in running), *finished], 0, training)
    weights, losses = greedy_weights(essences, training), row_losses(essences, training)
    best = losses[losses.mean(axis=1).argmin()]
    hopeless = np.interp(len(best), list(HOPELESS_ERRORS), list(HOPELESS_ERRORS.values()))
    cheap = CHEAP * sum(heat.seconds_to_finish(training) for heat in running)
    for at in np.lexsort((losses.mean(axis=1), -weights)):
        if at >= len(running):
            continue
        heat, reason = running[at], None
        seconds = heat.seconds_to_finish(training)
        is_behind = not weights[at] and errors_behind(losses[at], best) > hopeless
        is_owed = training.options.models or (training.options.simple and not is_behind)
        is_first = not (reasons or finished)
        is_spared = is_owed or is_first or seconds < cheap
        if is_behind and not is_spared:
            reason = "clearly behind after the first fold"
        elif seconds > work and not is_spared:
            reason = "the work went to more useful families"
        reasons[heat.candidate.name] = reason
        work -= 0 if reason else seconds
    return reasons
