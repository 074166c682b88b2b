"""The two sets of rows that a model is judged on: the hold-out, and the rows out of fold."""

from dataclasses import dataclass

from foldwise.core.arrays import Array
from foldwise.core.metrics import Answers
from foldwise.core.rows import Rows
from foldwise.core.training import Training
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.evaluation.intervals import Resampler
from foldwise.steps.selection.leaderboard import Leaderboard


@dataclass(frozen=True)
class Predicted:
    """Rows with the answers of a model that did not learn from them."""

    rows: Rows
    answers: Answers
    resampler: Resampler

    @classmethod
    def held_out(cls, model: SupervisedModel, training: Training, rows: Rows) -> Predicted:
        return cls.of(model, training, rows, model.estimates(rows.table))

    @classmethod
    def out_of_fold(
        cls, model: SupervisedModel, training: Training, leaderboard: Leaderboard
    ) -> Predicted:
        estimates = model.decision.calibrated(leaderboard.predictions)
        return cls.of(model, training, training.rows.take(leaderboard.scored_rows), estimates)

    @classmethod
    def of(
        cls, model: SupervisedModel, training: Training, rows: Rows, estimates: Array
    ) -> Predicted:
        resampler = Resampler.of(training.splitter, rows, training.options.seed)
        return cls(rows, answers_of(model, rows, estimates), resampler)


def answers_of(model: SupervisedModel, rows: Rows, estimates: Array) -> Answers:
    decided = model.decision.decide(estimates) if model.classes else None
    return Answers(rows.y, estimates, model.positive, decided, rows.weight, rows.scale)
