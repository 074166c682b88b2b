"""What step 7 gives."""

from dataclasses import dataclass
from typing import Literal

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. None is undefined."""

    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Rival:
    """The baseline or the rule on the hold-out. A positive `gain` favours the model."""

    scores: dict[str, Estimate]
    gain: Estimate


@dataclass(frozen=True)
class Evaluation:
    """Hold-out scores by metric name, and the verdict.

    `predictions` are (n, classes) probabilities or (n,) values, and `decided` the classes that the
    model names. `confusion` has a row for each true class. `importance` is the loss that shuffling
    each of the user's columns adds, largest first.
    """

    scores: dict[str, Estimate]
    baseline: Rival
    rule: Rival | None
    predictions: Array
    decided: Array | None
    confusion: list[list[int]] | None
    importance: dict[str, float]
    findings: list[Finding]
    verdict: Literal["go", "no-go"]
    reasons: list[str]
    advice: list[str]
