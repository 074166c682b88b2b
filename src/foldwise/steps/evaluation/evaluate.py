"""Step 7: the one reading of the hold-out."""

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding
from foldwise.core.metrics import Answers, metric_named, metrics_for
from foldwise.core.training import Training
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.evaluation.fit import fit_findings
from foldwise.steps.evaluation.importance import permutation_importance
from foldwise.steps.evaluation.intervals import Resampler
from foldwise.steps.evaluation.results import Estimate, Evaluation, Rival
from foldwise.steps.evaluation.rivals import constant_answers, rule_answers
from foldwise.steps.evaluation.verdict import HoldoutScores, decide
from foldwise.steps.selection.jobs import one_thread
from foldwise.steps.selection.leaderboard import Leaderboard


def answers_of(model: SupervisedModel, typed: pd.DataFrame, y: Array) -> Answers:
    predicted = model.estimates(typed)
    decided = model.decision.decide(predicted) if model.classes else None
    return Answers(y, predicted, model.positive, decided)


@one_thread()
def evaluate(
    model: SupervisedModel, dataset: Dataset, leaderboard: Leaderboard, findings: list[Finding]
) -> Evaluation:
    """`findings` are those of the earlier steps; a blocker among them means no-go."""
    training, held = dataset.training, dataset.holdout
    metric, seed = training.metric, training.options.seed
    resampler = Resampler.of(training.splitter, held, seed)

    def scores_of(answers: Answers) -> dict[str, Estimate]:
        metrics = metrics_for(model.task).items()
        return {name: resampler.estimate(each, answers) for name, each in metrics}

    def rival(theirs: Answers) -> Rival:
        return Rival(scores_of(theirs), resampler.gain(metric, ours, theirs))

    ours, guess = answers_of(model, held.table, held.y), constant_answers(training, held)
    baseline, rule, rule_gain = rival(guess), None, None
    if dataset.rule is not None:
        by_rule = rule_answers(dataset.rule, training, held)
        rule, rule_gain = rival(by_rule), _real_gain(resampler, training, by_rule, dataset)
    measured = HoldoutScores(
        training=training,
        cases=resampler.blocks,
        rarest=_rarest_class(held.y, model),
        scores=scores_of(ours),
        baseline=baseline,
        real_gain=_real_gain(resampler, training, ours, dataset),
        rule=rule,
        rule_gain=rule_gain,
        importance=permutation_importance(model, held, metric_named(None, model.task), seed),
    )
    own = fit_findings(training, leaderboard)
    verdict, reasons, advice = decide(measured, [*findings, *own])
    return Evaluation(
        scores=measured.scores,
        baseline=baseline,
        rule=rule,
        predictions=ours.predicted,
        decided=ours.decided,
        confusion=_confusion(ours, len(model.classes)),
        importance=measured.importance,
        findings=own,
        verdict=verdict,
        reasons=reasons,
        advice=advice,
    )


def _real_gain(
    resampler: Resampler, training: Training, answers: Answers, dataset: Dataset
) -> Estimate:
    """The gain over the best constant, in a metric that no constant can game.

    Flagging rows at random beats the baseline's recall, and the median beats the mean's MAE.
    """
    metric = training.metric.proper
    constant = constant_answers(training, dataset.holdout, not metric.objective.estimates_mean)
    return resampler.gain(metric, answers, constant)


def _rarest_class(y: Array, model: SupervisedModel) -> int | None:
    return int(np.bincount(y, minlength=2).min()) if model.task == "binary" else None


def _confusion(answers: Answers, classes: int) -> list[list[int]] | None:
    if not classes:
        return None
    counts = np.bincount(answers.y * classes + answers.named, minlength=classes**2)
    return [[int(count) for count in row] for row in counts.reshape(classes, classes)]
