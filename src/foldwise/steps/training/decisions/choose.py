"""Choose a model's `Decision`, and say in sentences what was chosen."""

from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.core.metrics.confusion import ConfusionMetric
from foldwise.core.metrics.cost import error_cost
from foldwise.core.rows import Rows
from foldwise.core.sampling import weighted_sample
from foldwise.core.shell import command
from foldwise.core.training import Training
from foldwise.runtime.blend import Blend
from foldwise.runtime.decision import USUAL_THRESHOLD, Decision
from foldwise.steps.problem.requirements import Requirement, requirements_of
from foldwise.steps.selection.leaderboard import Leaderboard
from foldwise.steps.training.decisions.calibration import choose_calibration
from foldwise.steps.training.decisions.conformal import (
    fit_forecast_intervals,
    fit_intervals,
    often_zero_until,
)
from foldwise.steps.training.decisions.thresholds import (
    Bounds,
    Scored,
    best_for,
    cheapest,
    meeting,
)

SHIPPED_ROWS = 2_000
# Totals that are nearer than this share are left alone.
IMBALANCE = 0.02


def choose_decision(
    training: Training, leaderboard: Leaderboard, blend: Blend | None = None
) -> tuple[Decision, list[Finding]]:
    """`blend` is the model to be shipped. It can only make a required threshold more cautious."""
    counted = np.flatnonzero(training.rows.weight[leaderboard.scored_rows] > 0)
    rows = training.rows.take(leaderboard.scored_rows[counted])
    rows, estimates = (
        replace(rows, units=training.splitter.blocks(rows)),
        leaderboard.predictions[counted],
    )
    if training.target.task == "regression":
        decision = _with_floor(training, rows, estimates)
        return _with_intervals(decision, training, rows, decision.calibrated(estimates))
    decision = _with_calibration(training, rows, estimates)
    if training.target.task != "binary":
        return decision, []
    return _with_threshold(decision, training, rows, decision.calibrated(estimates), blend)


def _with_floor(training: Training, rows: Rows, values: Array) -> Decision:
    """Keep a target that is never negative so, and make a count's or a cost's totals add up."""
    y, objective = training.rows.y, training.metric.objective
    if y.min() < 0:
        return Decision()
    # A deviance is defined only above zero.
    decision = Decision(lowest=1e-9 * float(y.mean()) if objective.power else 0.0, floor=0.0)
    is_amount = y.min() == 0 and objective.estimates_mean and not training.splitter.ordered
    predicted, actual = rows.weight @ decision.calibrated(values), rows.weight @ rows.y
    if not (objective.power or is_amount) or not predicted * actual:
        return decision
    if abs((balance := float(actual / predicted)) - 1) < IMBALANCE:
        return decision
    summary = f"Predictions are multiplied by {balance:.3g}, so that they add up to the total."
    return replace(decision, balance=balance, summary=[summary])


def _with_intervals(
    decision: Decision, training: Training, rows: Rows, values: Array
) -> tuple[Decision, list[Finding]]:
    coverage, ordered = training.options.coverage, training.splitter.ordered
    plain = ("number", "boolean", "category")
    columns = [name for name in training.features if training.columns[name].type in plain]
    if training.options.horizon:
        fitted = fit_forecast_intervals(values, rows, coverage)
    else:
        fitted = fit_intervals(values, rows, columns, ordered, coverage)
        if decision.floor == 0:
            decision = replace(decision, often_zero_until=often_zero_until(values, rows, coverage))
    drivers = [factor["column"] or "the predicted value" for factor in fitted.factors]
    width = f"whose width follows {listed(drivers)}" if drivers else "of one width"
    summary = f"Each prediction comes with a {100 * coverage:g}% interval {width}."
    decision = replace(
        decision, coverage=coverage, **vars(fitted), summary=[*decision.summary, summary]
    )
    if (len(rows) + 1) * (1 - coverage) / 2 >= 1 - 1e-9:
        return decision, []
    message = (
        f"{len(rows)} rows are too few for {100 * coverage:g}% prediction intervals: they span "
        "the errors seen so far, and will cover less. Add rows, or lower --coverage."
    )
    return decision, [Finding("interval_too_few_rows", "warning", message)]


def _with_calibration(training: Training, rows: Rows, probabilities: Array) -> Decision:
    ordered = training.splitter.ordered
    found = choose_calibration(probabilities, rows.y, rows.weight, rows.units, ordered)
    if found is None:
        return Decision(positive=training.target.positive)
    summary = (
        "The probabilities are calibrated, which lowers the out-of-fold log loss from "
        f"{found.loss_before:.4g} to {found.loss_after:.4g}."
    )
    return Decision(found.slope, found.offsets, training.target.positive, summary=[summary])


def _with_threshold(
    decision: Decision, training: Training, rows: Rows, probabilities: Array, blend: Blend | None
) -> tuple[Decision, list[Finding]]:
    options, positive = training.options, training.target.positive
    parsed = requirements_of(options, "binary")
    requirements = [requirement for requirement in parsed if requirement.metric.uses_threshold]
    ascending = sorted(requirements, key=lambda requirement: requirement.bound)
    required = {r.metric: r.bound for r in ascending if isinstance(r.metric, ConfusionMetric)}
    scored = Scored(probabilities[:, positive], rows.y == positive, rows.units, rows.weight)
    threshold, purpose, findings = _preferred(training, scored, required)
    if requirements:
        shipped = None
        if blend is not None:
            some, weights = weighted_sample(rows.y, SHIPPED_ROWS, options.seed, by_class=True)
            weights = weights * rows.weight[some]
            apart = Scored(scored.probability[some], scored.is_positive[some], some, weights)
            together = decision.calibrated(blend.predict(rows.table.iloc[some]))[:, positive]
            shipped = apart, replace(apart, probability=together)
        threshold, bounds = meeting(scored, required, threshold, shipped)
        assured = {metric.name: bound for metric, bound in bounds.items()}
        decision = replace(decision, assured=assured)
        short = [r for r in requirements if assured[r.metric.name] < r.bound]
        wanted = listed(requirements)
        aim = f"to come nearest to {wanted}" if short else f"to meet {wanted} with 95% confidence"
        purpose = f"{aim}, then {purpose}" if purpose else aim
        findings += [_unassured(r, assured[r.metric.name], requirements) for r in short]
    if not purpose:
        return decision, findings
    cost = error_cost(options.cost_fp, options.cost_fn)
    tradeoff = {
        "chosen": scored.scores_at(threshold, cost),
        "usual": scored.scores_at(USUAL_THRESHOLD, cost),
    }
    label = training.target.classes[positive or 0]
    summary = [f"A row is called '{label}' from a probability of {threshold:.3g}, {purpose}."]
    if threshold != USUAL_THRESHOLD:
        summary.append(_price(tradeoff))
    return replace(
        decision, threshold=threshold, tradeoff=tradeoff, summary=decision.summary + summary
    ), findings


def _preferred(
    training: Training, scored: Scored, required: Bounds
) -> tuple[float, str, list[Finding]]:
    """The threshold that the costs or the metric ask for, and its purpose in words, if any."""
    options, metric = training.options, training.metric
    if cost := error_cost(options.cost_fp, options.cost_fn):
        return cheapest(scored, cost.break_even), "for the lowest cost", []
    if not isinstance(metric, ConfusionMetric):
        return USUAL_THRESHOLD, "", []
    if not metric.counterweight or any(other != metric for other in required):
        return best_for(metric, scored), f"for the best {metric.title}", []
    message = (
        f"The threshold is not tuned for {metric.title} alone, which would flag every row or "
        f"next to none. Add {command('--require', f'{metric.counterweight}>=0.7')}, or use "
        "--metric f1."
    )
    return USUAL_THRESHOLD, "", [Finding("threshold_not_tuned", "note", message)]


def _unassured(requirement: Requirement, bound: float, all_of: list[Requirement]) -> Finding:
    together = " together with the other requirements" if len(all_of) > 1 else ""
    message = (
        f"No threshold assures {requirement}{together} on new rows: at the nearest one, the "
        f"training rows assure {bound:.3g} with 95% confidence. Ask for less, or add rows or "
        "columns."
    )
    return Finding("requirement_not_assured", "warning", message)


def _price(tradeoff: dict[str, dict[str, float | None]]) -> str:
    def change(name: str, style: str) -> str:
        scores = (tradeoff[side][name] for side in ("usual", "chosen"))
        return " to ".join("undefined" if s is None else format(s, style) for s in scores)

    changes = [f"{name} from {change(name, '.1%')}" for name in ("recall", "precision")]
    if "cost" in tradeoff["chosen"]:
        changes.append(f"the cost of a row from {change('cost', '.3g')}")
    return f"Beside the usual {USUAL_THRESHOLD}, that takes {', '.join(changes)}, out of fold."
