"""The second score, where the data leaves two uses plausible."""

from dataclasses import replace

import numpy as np

from foldwise.core.metrics.cost import error_cost
from foldwise.core.splitter import TooFewRows
from foldwise.core.training import Training
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.evaluation.comparison import Scorer
from foldwise.steps.evaluation.costs import compare_costs
from foldwise.steps.evaluation.predicted import Predicted
from foldwise.steps.evaluation.requirements import check_requirements
from foldwise.steps.evaluation.results import OtherUse
from foldwise.steps.evaluation.rivals import fold_rivals
from foldwise.steps.selection.leaderboard import Leaderboard
from foldwise.steps.training.fitting import fit_leading_family

FOLDS = 5
# Beyond so many rows, two of the folds score enough.
ROWS_FOR_ALL_FOLDS = 10_000


def score_other_use(
    model: SupervisedModel, dataset: Dataset, leaderboard: Leaderboard
) -> OtherUse | None:
    """Cross-validate the model's leading family on the training rows, split for the other use."""
    if dataset.other_use is None:
        return None
    try:
        training = _split_anew(dataset)
    except TooFewRows:
        return None
    rows, metric, options = training.rows, training.metric, training.options
    estimates = np.zeros((len(rows), len(model.classes)) if model.classes else len(rows))
    for fold in training.folds:
        blend = fit_leading_family(
            replace(training, rows=rows.take(fold.fit), folds=[]), leaderboard
        )
        estimates[fold.score] = replace(model, blend=blend).estimates(rows.table.iloc[fold.score])
    positions, rivals = fold_rivals(training)
    scored = Predicted.of(model, training, rows.take(positions), estimates[positions])
    scorer = Scorer(scored.answers, scored.resampler, metric, {metric.name: metric})
    cost = error_cost(options.cost_fp, options.cost_fn)
    split = training.splitter.split
    audience = "rows like the known ones" if split.kind == "random" else split.audience
    return OtherUse(
        **vars(scorer.compare(audience, rivals)),
        requirements=list(check_requirements(training, {}, scored, scored)),
        costs=compare_costs(cost, dataset, scored) if cost else None,
        question=dataset.other_use.question,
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
