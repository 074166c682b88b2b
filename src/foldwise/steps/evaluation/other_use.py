"""The second score, where the data leaves two uses plausible."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.metrics import Answers
from foldwise.core.splitter import TooFewRows
from foldwise.core.training import Training
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.evaluation.intervals import Resampler
from foldwise.steps.evaluation.predicted import answers_of
from foldwise.steps.evaluation.rivals import fold_rivals
from foldwise.steps.selection.leaderboard import Leaderboard
from foldwise.steps.training.fitting import fit_leading_family

FOLDS = 5
# Beyond so many rows, two of the folds score enough.
ROWS_FOR_ALL_FOLDS = 10_000


@dataclass(frozen=True)
class OtherUseAnswers:
    audience: str
    question: str
    ours: Answers
    rivals: dict[str, Answers]
    resampler: Resampler


def score_other_use(
    model: SupervisedModel, dataset: Dataset, leaderboard: Leaderboard
) -> OtherUseAnswers | None:
    """Cross-validate the model's leading family on the training rows, split for the other use."""
    if dataset.other_use is None:
        return None
    try:
        training = _split_anew(dataset)
    except TooFewRows:
        return None
    rows = training.rows
    estimates = np.zeros((len(rows), len(model.classes)) if model.classes else len(rows))
    for fold in training.folds:
        blend = fit_leading_family(
            replace(training, rows=rows.take(fold.fit), folds=[]), leaderboard
        )
        estimates[fold.score] = replace(model, blend=blend).estimates(rows.table.iloc[fold.score])
    positions, rivals = fold_rivals(training)
    scored = rows.take(positions)
    return OtherUseAnswers(
        audience=training.splitter.split.audience,
        question=dataset.other_use.question,
        ours=answers_of(model, scored, estimates[positions]),
        rivals=rivals,
        resampler=Resampler.of(training.splitter, scored, training.options.seed),
    )


def _split_anew(dataset: Dataset) -> Training:
    assert dataset.other_use is not None
    training, splitter = dataset.training, dataset.other_use.splitter
    in_file_order = np.argsort(training.rows.table.index, kind="stable")
    rows = training.rows.take(splitter.arrange(training.rows.table, in_file_order, []))
    rows = replace(rows, units=splitter.units(rows.table, training.features, rows.y, []))
    folds = splitter.folds(rows, training.target, FOLDS, training.options.seed)
    folds = folds if len(rows) <= ROWS_FOR_ALL_FOLDS else folds[:2]
    return replace(training, splitter=splitter, rows=rows, folds=folds)
