"""Go or no-go, with the reasons and what to try."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.core.training import Training
from foldwise.core.wording import number
from foldwise.steps.evaluation.results import Estimate, Rival
from foldwise.steps.problem.requirements import requirements_of

FEWEST_CASES = 8
FEWEST_OF_A_CLASS = 2
# Below this many cases, a gain that is not beyond its interval may well be real.
SMALL_HOLDOUT = 200
LEANED_ON = 3


@dataclass(frozen=True)
class HoldoutScores:
    """`cases` counts the hold-out's independent units, and `rarest` its rows of the rarer class.

    `real_gain` and `rule_gain` are the model's and the rule's gains over the best constant.
    """

    training: Training
    cases: int
    rarest: int | None
    scores: dict[str, Estimate]
    baseline: Rival
    real_gain: Estimate
    rule: Rival | None
    rule_gain: Estimate | None
    importance: dict[str, float]


@dataclass(frozen=True)
class Condition:
    """One condition of a go. One that fails comes with `advice`."""

    reason: str
    advice: str | None = None


def decide(
    measured: HoldoutScores, findings: list[Finding]
) -> tuple[Literal["go", "no-go"], list[str], list[str]]:
    conditions = [
        *_blockers(findings),
        *_enough_cases(measured),
        _against_baseline(measured),
        *_against_rule(measured),
        *_requirements(measured),
    ]
    if failed := [each for each in conditions if each.advice]:
        advice = dict.fromkeys(each.advice for each in failed if each.advice)
        return "no-go", [each.reason for each in failed], list(advice)
    return "go", [*(each.reason for each in conditions), _leaning(measured)], []


def _is_clear(gain: Estimate | None) -> bool:
    # A gain of rounding size is none, however narrow its interval.
    return gain is not None and gain.low is not None and gain.low > 1e-12


def _blockers(findings: list[Finding]) -> Iterator[Condition]:
    for finding in findings:
        if finding.severity == "blocker":
            advice = "Answer each blocker with --drop or --keep, and run again."
            yield Condition(finding.message, advice)


def _enough_cases(measured: HoldoutScores) -> Iterator[Condition]:
    kind = measured.training.splitter.split.unit_name
    if measured.cases < FEWEST_CASES:
        reason = f"Too few rows to tell: the hold-out has only {measured.cases} {kind}."
        yield Condition(reason, "Bring more rows, or a larger hold-out with --test.")
    elif measured.rarest is not None and measured.rarest < FEWEST_OF_A_CLASS:
        reason = f"Too few rows to tell: the hold-out has {measured.rarest} of the rarer class."
        yield Condition(reason, "Bring more rows of the rarer class.")


def _compared(measured: HoldoutScores, rival: Rival, name: str) -> str:
    metric, gain = measured.training.metric, rival.gain
    ours, theirs = measured.scores[metric.name].value, rival.scores[metric.name].value
    interval = f" (gain {number(gain.low, 3)} to {number(gain.high, 3)})"
    scores = f"{metric.title} {number(ours)} against {name}'s {number(theirs)}"
    return scores + ("" if gain.low is None else interval)


def _against_baseline(measured: HoldoutScores) -> Condition:
    metric, baseline = measured.training.metric, measured.baseline
    scores = _compared(measured, baseline, "the baseline")
    # A baseline that flags no row has no precision; the real gain then decides alone.
    is_ahead = _is_clear(baseline.gain) or baseline.scores[metric.name].value is None
    if is_ahead and _is_clear(measured.real_gain):
        return Condition(f"It beats the baseline: {scores}.")
    if is_ahead:
        return Condition(
            f"It shows {scores}, but a guess that ignores the columns could do as well.",
            "Add columns that bear on the target.",
        )
    if measured.cases < SMALL_HOLDOUT and (baseline.gain.value or 0) > 0:
        return Condition(
            f"Too few rows to tell it from the baseline: {scores}.",
            "Bring more rows, or a larger hold-out with --test.",
        )
    return Condition(
        f"It does not clearly beat the baseline: {scores}.",
        "Add columns that bear on the target, or more rows.",
    )


def _against_rule(measured: HoldoutScores) -> Iterator[Condition]:
    if measured.rule is None:
        return
    scores = _compared(measured, measured.rule, "the rule")
    if _is_clear(measured.rule.gain):
        yield Condition(f"It beats the rule: {scores}.")
    elif _is_clear(measured.rule_gain):
        yield Condition(
            f"No model clearly beats the rule, so use the rule: {scores}.",
            f"Use the rule, {measured.training.options.rule}: it needs no model to be kept up.",
        )
    else:
        yield Condition(
            f"No model clearly beats the rule: {scores}.",
            "Use the rule for now, though it does not clearly beat the baseline either.",
        )


def _requirements(measured: HoldoutScores) -> Iterator[Condition]:
    training = measured.training
    for requirement in requirements_of(training.options, training.target.task):
        score = measured.scores[requirement.metric.name]
        found = f"{requirement.metric.title} is {number(score.value)} on the hold-out"
        if requirement.met_by(score.value):
            yield Condition(f"It meets {requirement}: {found}.")
        else:
            yield Condition(
                f"It misses {requirement}: {found}.",
                "Add telling columns or more rows, or ask for less.",
            )


def _leaning(measured: HoldoutScores) -> str:
    """Some leaks cannot be seen in the data; only the user knows when a column is filled in."""
    ranked = list(measured.importance)
    leaned_on = [name for name in ranked[:LEANED_ON] if measured.importance[name] > 0]
    return (
        f"It leans most on {listed(leaned_on or ranked[:1])}. Are they known at prediction time? "
        "If not, --drop them and run again."
    )
