"""What step 7 gives."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. None is undefined."""

    value: float | None
    low: float | None
    high: float | None

    @property
    def is_clear_gain(self) -> bool:
        # A gain of rounding size is none, however narrow its interval.
        return self.low is not None and self.low > 1e-12


@dataclass(frozen=True)
class Rival:
    """A plain rival or the rule on the hold-out. A positive `gain` favours the model.

    `proper_gain` is the gain in a metric that no guess can game, as flagging all games recall.
    A forecast also has an `earlier_gain`, at the origins of its folds.
    """

    scores: dict[str, Estimate]
    gain: Estimate
    proper_gain: Estimate
    earlier_gain: Estimate | None = None

    @property
    def is_beaten_as_before(self) -> bool:
        """Whether the model is ahead on the hold-out, and was clearly so at earlier origins."""
        earlier = self.earlier_gain
        is_ahead = min(self.gain.value or 0, self.proper_gain.value or 0) > 0
        return is_ahead and earlier is not None and earlier.is_clear_gain


@dataclass(frozen=True)
class Comparison:
    """The model's scores beside the plain rivals' on the same rows, for one use of the model.

    `audience` says whom the scores are for, and `cases` counts the independent units among the
    rows. `baseline_name` names the strongest rival.
    """

    audience: str
    cases: int
    scores: dict[str, Estimate]
    rivals: dict[str, Rival]
    baseline_name: str

    @property
    def baseline(self) -> Rival:
        return self.rivals[self.baseline_name]

    def rival_scores(self, metric: str) -> dict[str, float | None]:
        return {name: rival.scores[metric].value for name, rival in self.rivals.items()}

    def to_dict(self, metric: str) -> dict[str, Any]:
        score = asdict(self.scores[metric])
        return {"audience": self.audience, **score, "rivals": self.rival_scores(metric)}


@dataclass(frozen=True)
class RequirementCheck:
    """`assured` is the one-sided 95% bound out of fold, and `cv` the score there."""

    text: str
    title: str
    cv: float | None
    assured: float | None
    holdout: Estimate
    is_assured: bool
    is_contradicted: bool

    @property
    def met(self) -> bool:
        return self.is_assured and not self.is_contradicted


@dataclass(frozen=True)
class Costs:
    """The cost of a hold-out row: the model's, and that of each way to do without it.

    `unbeaten` names the alternatives that the model is not clearly cheaper than.
    """

    model: Estimate
    alternatives: dict[str, Estimate]
    unbeaten: list[str]


@dataclass(frozen=True)
class OtherUse(Comparison):
    """The second score, where two uses are plausible. `question` asks which is meant."""

    requirements: list[RequirementCheck]
    costs: Costs | None
    question: str


@dataclass(frozen=True)
class GroupRates:
    rows: int
    rates: dict[str, Estimate]


@dataclass(frozen=True)
class Total:
    """The sum of some rows' predictions beside the sum of their targets."""

    rows: int
    predicted: float
    actual: Estimate


@dataclass(frozen=True)
class Measurements(Comparison):
    """All that is measured on the hold-out. Scores are by metric name.

    `predictions` are (n, classes) probabilities or (n,) values, and `decided` the classes that the
    model names. `confusion` has a row for each true class. `importance` is the loss that shuffling
    each of the user's columns adds, largest first. `fairness` is by column and group. `totals` are
    by decile of the prediction, lowest first, and `total` is over all the rows.
    """

    rule: Rival | None
    rule_beats_baseline: bool
    other_use: OtherUse | None
    predictions: Array
    decided: Array | None
    confusion: list[list[int]] | None
    importance: dict[str, float]
    requirements: list[RequirementCheck]
    costs: Costs | None
    fairness: dict[str, dict[str, GroupRates]]
    totals: list[Total]
    total: Total | None

    def fairness_dict(self) -> dict[str, dict[str, dict[str, Any]]]:
        return {
            column: {n: {"rows": g.rows, **asdict(g)["rates"]} for n, g in groups.items()}
            for column, groups in self.fairness.items()
        }


@dataclass(frozen=True)
class Evaluation(Measurements):
    """The measurements and the verdict. `summary` tells the quality in a plain sentence."""

    summary: str
    findings: list[Finding]
    verdict: Literal["go", "no-go"]
    reasons: list[str]
    advice: list[str]
