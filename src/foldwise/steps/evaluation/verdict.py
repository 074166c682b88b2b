"""Go or no-go, with the reasons and what to try."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.core.metrics import Metric
from foldwise.core.shell import command
from foldwise.core.training import Training
from foldwise.core.wording import number
from foldwise.steps.evaluation.results import (
    Comparison,
    Costs,
    Measurements,
    OtherUse,
    RequirementCheck,
    Rival,
)

FEWEST_CASES = 8
FEWEST_OF_A_CLASS = 2
# Below this many cases, a gain that is not beyond its interval may well be real.
SMALL_HOLDOUT = 200
LEANED_ON = 3
MORE_ROWS = "Bring more rows, or a larger hold-out with --test."
MORE_HISTORY = "Bring more history, or lower --horizon."
SET_A_THRESHOLD = (
    "Set a threshold with --cost-fp and --cost-fn, with --metric f1, or with "
    f"{command('--require', 'recall>=0.5')}."
)


@dataclass(frozen=True)
class Condition:
    """One condition of a go. One that fails comes with `advice`."""

    reason: str
    advice: str | None = None


def decide(
    measured: Measurements, training: Training, findings: list[Finding]
) -> tuple[Literal["go", "no-go"], list[str], list[str]]:
    """The verdict, its reasons and the advice. A no-go gives only the conditions that failed."""
    conditions = [
        *_blockers(findings),
        *_enough_cases(measured, training),
        *_for_each_use(measured, training.metric),
        *_against_rule(measured, training),
    ]
    caveats = list(_flags_no_row(measured, training))
    if failed := [each for each in conditions if each.advice]:
        advice = dict.fromkeys(each.advice for each in failed if each.advice)
        if training.options.horizon:
            advice = dict.fromkeys(MORE_HISTORY if each == MORE_ROWS else each for each in advice)
        if any(finding.code in ("split_inferred", "two_uses") for finding in findings):
            caveats.append(training.splitter.split.reason)
        return "no-go", [*(each.reason for each in failed), *caveats], list(advice)
    return (
        "go",
        [*(each.reason for each in conditions), *caveats, *_leaning(measured, training)],
        [],
    )


def _is_ahead(rival: Rival, metric: Metric) -> bool:
    # A rival that flags no row has no precision; the proper gain then decides alone.
    return rival.gain.is_clear_gain or rival.scores[metric.name].value is None


def _blockers(findings: list[Finding]) -> Iterator[Condition]:
    for finding in findings:
        if finding.severity == "blocker":
            yield Condition(finding.message, "Answer each blocker as it says, and run again.")


def _enough_cases(measured: Measurements, training: Training) -> Iterator[Condition]:
    start, unit = "Too few rows to tell: the hold-out has", training.splitter.split.unit_name
    if measured.cases < FEWEST_CASES:
        yield Condition(f"{start} only {measured.cases} {unit}.", MORE_ROWS)
    elif training.target.task == "binary" and measured.confusion:
        rarest = min(map(sum, measured.confusion))
        if rarest < FEWEST_OF_A_CLASS:
            reason = f"{start} {rarest} of the rarer class."
            yield Condition(reason, "Bring more rows of the rarer class.")


def _compared(comparison: Comparison, rival: Rival, name: str, metric: Metric) -> str:
    ours, theirs = (side.scores[metric.name].value for side in (comparison, rival))
    scores = f"{metric.title} {number(ours)} against {number(theirs)} for the {name}"
    gain, low, high = rival.gain.value, rival.gain.low, rival.gain.high
    if not gain or low is None or high is None:
        return scores
    # The margin is the one toward zero, which decides whether the difference is clear.
    side, margin = ("better", gain - low) if gain > 0 else ("worse", high - gain)
    return f"{scores}, {side} by {number(abs(gain), 3)} ± {number(margin, 2)}"


def _for_each_use(measured: Measurements, metric: Metric) -> Iterator[Condition]:
    """Where two uses are plausible and the model is good for one, the advice is the question."""
    other = measured.other_use
    uses: list[Measurements | OtherUse] = [measured] if other is None else [measured, other]
    conditions = [
        [
            _against_baseline(use, metric),
            *_costs(use.costs),
            *(_requirement(check, use is measured) for check in use.requirements),
        ]
        for use in uses
    ]
    if other is None:
        yield from conditions[0]
        return
    is_open = sum(not any(each.advice for each in of_use) for of_use in conditions) == 1
    for use, of_use in zip(uses, conditions, strict=True):
        for each in of_use:
            reason = f"On {use.audience}, {each.reason[0].lower()}{each.reason[1:]}"
            yield Condition(reason, other.question if is_open and each.advice else each.advice)


def _against_baseline(comparison: Comparison, metric: Metric) -> Condition:
    """Every plain rival has to be beaten. The strongest is named, or else one that is not."""
    rivals = {comparison.baseline_name: comparison.baseline} | comparison.rivals
    unbeaten = [
        n for n, r in rivals.items() if not (_is_ahead(r, metric) and r.proper_gain.is_clear_gain)
    ]
    name = next(iter(unbeaten or rivals))
    rival, scores = rivals[name], _compared(comparison, rivals[name], name, metric)
    if comparison.scores[metric.name].value is None:
        advice = SET_A_THRESHOLD if metric.uses_threshold else "Choose another --metric."
        return Condition(f"Its {metric.title} is undefined on the hold-out.", advice)
    if not unbeaten:
        return Condition(f"It beats the baseline: {scores}.")
    if all(rivals[name].is_beaten_as_before for name in unbeaten):
        return Condition(f"It beats the baseline, as it clearly did in the folds: {scores}.")
    if _is_ahead(rival, metric):
        return Condition(
            f"It shows {scores}, but a guess that ignores the columns could do as well.",
            "Add columns that bear on the target.",
        )
    if comparison.cases < SMALL_HOLDOUT and (rival.gain.value or 0) > 0:
        return Condition(f"Too few rows to tell it from the baseline: {scores}.", MORE_ROWS)
    return Condition(
        f"It does not clearly beat the baseline: {scores}.",
        "Add columns that bear on the target, or more rows.",
    )


def _against_rule(measured: Measurements, training: Training) -> Iterator[Condition]:
    if measured.rule is None:
        return
    scores = _compared(measured, measured.rule, "rule", training.metric)
    if measured.rule.gain.is_clear_gain:
        yield Condition(f"It beats the rule: {scores}.")
    elif measured.rule_beats_baseline:
        yield Condition(
            f"No model clearly beats the rule, so use the rule: {scores}.",
            f"Use the rule, {training.options.rule}: it needs no model to be kept up.",
        )
    else:
        yield Condition(
            f"No model clearly beats the rule: {scores}.",
            "Use the rule for now, though it does not clearly beat the baseline either.",
        )


def _costs(costs: Costs | None) -> Iterator[Condition]:
    if costs is None:
        return
    theirs = {name: cost.value or 0.0 for name, cost in costs.alternatives.items()}
    name = min(costs.unbeaten or theirs, key=theirs.__getitem__)
    prices = f"a row costs {number(costs.model.value, 3)} against {number(theirs[name], 3)}"
    if costs.unbeaten:
        yield Condition(
            f"It is not clearly cheaper than {name}: {prices}.",
            f"Go by {name} for now. Check the costs, loosen any --require, or add telling columns.",
        )
    else:
        yield Condition(f"It is cheaper than {name}, the best alternative: {prices}.")


def _requirement(check: RequirementCheck, has_holdout: bool) -> Condition:
    found = (
        f"{check.title} is {number(check.cv)} in cross-validation, which assures "
        f"{number(check.assured)} with 95% confidence"
    )
    if has_holdout:
        found += f", and {number(check.holdout.value)} on the hold-out"
    if check.met:
        return Condition(f"It meets {check.text}: {found}.")
    if check.is_assured:
        return Condition(
            f"The hold-out contradicts {check.text}: {found}.",
            "Find out how the hold-out differs from the training rows, or ask for less.",
        )
    advice = "Add telling columns or more rows, or ask for less."
    return Condition(f"It misses {check.text}: {found}.", advice)


def _flags_no_row(measured: Measurements, training: Training) -> Iterator[str]:
    target = training.target
    if target.positive is None or measured.confusion is None:
        return
    if not any(row[target.positive] for row in measured.confusion):
        label = target.classes[target.positive]
        yield f"It flags no row of the hold-out as '{label}'. {SET_A_THRESHOLD}"


def _leaning(measured: Measurements, training: Training) -> Iterator[str]:
    """Some leaks cannot be seen in the data; only the user knows when a column is filled in."""
    ranked = [name for name in measured.importance if name != training.options.exposure]
    leaned_on = [name for name in ranked[:LEANED_ON] if measured.importance[name] > 0]
    # A forecast sees only the future columns that the user has named as known ahead.
    if not ranked or training.options.horizon:
        return
    yield (
        f"It leans most on {listed(leaned_on or ranked[:1])}. Are they known at prediction time? "
        "If not, --drop them and run again."
    )
