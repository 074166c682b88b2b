"""Step 7: the one reading of the hold-out."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.findings import Finding
from foldwise.core.metrics import Answers, metric_named, metrics_for
from foldwise.core.metrics.cost import error_cost
from foldwise.core.training import Training
from foldwise.core.wording import number
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.evaluation.comparison import Scorer
from foldwise.steps.evaluation.costs import compare_costs
from foldwise.steps.evaluation.earlier_origins import with_earlier_gains
from foldwise.steps.evaluation.fairness import fairness_of
from foldwise.steps.evaluation.fit import fit_findings
from foldwise.steps.evaluation.importance import permutation_importance
from foldwise.steps.evaluation.other_use import score_other_use
from foldwise.steps.evaluation.predicted import Predicted
from foldwise.steps.evaluation.requirements import check_requirements
from foldwise.steps.evaluation.results import Evaluation, Measurements
from foldwise.steps.evaluation.rivals import plain_rivals, previous_step, rule_answers
from foldwise.steps.evaluation.summary import plain_summary
from foldwise.steps.evaluation.totals import totals_of
from foldwise.steps.evaluation.verdict import decide
from foldwise.steps.problem.requirements import requirements_of
from foldwise.steps.selection.jobs import one_thread
from foldwise.steps.selection.leaderboard import Leaderboard

FOR_FORECASTS = ("wape", "mase")


@one_thread()
def evaluate(
    model: SupervisedModel, dataset: Dataset, leaderboard: Leaderboard, findings: list[Finding]
) -> Evaluation:
    """Score the model on the hold-out, and give the verdict.

    `findings` are those of the earlier steps; a blocker among them means no-go.
    """
    training, options = dataset.training, dataset.training.options
    held = Predicted.held_out(model, training, dataset.holdout)
    rivals = plain_rivals(training, held.rows)
    rule = rule_answers(dataset.rule, training, held.rows) if dataset.rule else None

    required = [wanted.metric.name for wanted in requirements_of(options, model.task)]
    usual = FOR_FORECASTS if dataset.history else ()
    reported = metrics_for(model.task, training.metric.name, *required, *usual)
    scorer = Scorer(held.answers, held.resampler, training.metric, reported)
    cost = error_cost(options.cost_fp, options.cost_fn)
    requirements, costs = [], None
    if options.require or cost:
        folds = Predicted.out_of_fold(model, training, leaderboard)
        requirements = list(check_requirements(training, model.decision.assured or {}, folds, held))
        costs = compare_costs(cost, dataset, folds, held) if cost else None
    fairness, gaps = fairness_of(training, held)
    totals, total = totals_of(training, leaderboard, held)
    importance = permutation_importance(
        model, held.rows, metric_named(None, model.task), options.seed
    )
    compared = scorer.compare(training.splitter.split.audience, rivals)
    is_open = not all(
        each.proper_gain.is_clear_gain and each.gain.is_clear_gain
        for each in compared.rivals.values()
    )
    if dataset.history or (
        is_open and (training.splitter.ordered or training.splitter.split.kind == "group")
    ):
        folds = Predicted.out_of_fold(model, training, leaderboard)
        compared = with_earlier_gains(compared, training, folds)
    measured = Measurements(
        **vars(compared),
        rule=scorer.rival(rule) if rule else None,
        rule_beats_baseline=rule is not None and scorer.beats_all(rule, rivals),
        other_use=score_other_use(model, dataset, leaderboard),
        predictions=held.answers.predicted,
        decided=held.answers.decided,
        confusion=_confusion(held.answers, len(model.classes)),
        importance=dataset.history.of_known_ahead(importance) if dataset.history else importance,
        requirements=requirements,
        costs=costs,
        fairness=fairness,
        totals=totals,
        total=total,
    )
    own = [*fit_findings(training, leaderboard), *_previous_step_wins(training, held), *gaps]
    verdict, reasons, advice = decide(measured, training, [*findings, *own])
    return Evaluation(
        **vars(measured),
        summary=plain_summary(training, model.decision.threshold, held.answers, rivals, rule),
        findings=own,
        verdict=verdict,
        reasons=reasons,
        advice=advice,
    )


def _previous_step_wins(training: Training, held: Predicted) -> Iterator[Finding]:
    """The step before is no fair rival, as the model is not shown it; a forecast would be."""
    if (previous := previous_step(training, held.rows)) is None:
        return
    metric = training.metric.proper
    ours, theirs = metric.score(held.answers), metric.score(previous)
    if metric.loss(theirs) < metric.loss(ours):
        message = (
            f"The previous step's value would beat the model: {metric.title} {number(theirs)} "
            f"against {number(ours)}. If that value is known when you predict, use it"
        )
        message += "." if training.target.classes else ", or forecast from it with --horizon 1."
        yield Finding("previous_step_wins", "warning", message, [training.target.name])


def _confusion(answers: Answers, classes: int) -> list[list[int]] | None:
    if not classes:
        return None
    counts = np.bincount(answers.y * classes + answers.named, minlength=classes**2)
    return [[int(count) for count in row] for row in counts.reshape(classes, classes)]
