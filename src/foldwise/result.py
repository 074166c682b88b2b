"""What a modelling run gives back."""

from dataclasses import asdict, dataclass
from typing import Any

from foldwise.core.findings import Finding
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.evaluation.results import Evaluation
from foldwise.steps.selection.leaderboard import Leaderboard


@dataclass(frozen=True)
class Modelled:
    """All that steps 1 to 7 made, for the report, the record and the challenge.

    `model` is the evaluated model. `refitted` is its recipe fitted on all rows, under `--refit`.
    `findings` gathers those of every step. `validation` is the content of validation.json.
    """

    dataset: Dataset
    validation: dict[str, Any]
    leaderboard: Leaderboard
    model: SupervisedModel
    refitted: SupervisedModel | None
    evaluation: Evaluation
    findings: list[Finding]


@dataclass(frozen=True)
class Promotion:
    """What the registry did with a run. A no-go has no `version`.

    Where a champion was challenged, both scores are on the `rows` that neither trained on.
    `headline` says in one line whether the champion changed. `failed` means that a comparison was
    due and could not be made. `holdout_looks` counts the name's runs scored on this hold-out.
    """

    promoted: bool
    reason: str
    version: int | None = None
    champion_version: int | None = None
    champion_score: float | None = None
    challenger_score: float | None = None
    rows: int = 0
    headline: str = ""
    failed: bool = False
    holdout_looks: int = 0


@dataclass(frozen=True)
class RowCounts:
    read: int
    train: int
    test: int


@dataclass(frozen=True)
class Scores:
    """The evaluated model's scores, in the metric's own sign and units."""

    cv: float | None
    train: float | None
    test: float | None
    test_low: float | None
    test_high: float | None
    baseline: float | None
    rule: float | None

    @classmethod
    def of(cls, modelled: Modelled) -> "Scores":
        metric, evaluation = modelled.dataset.training.metric.name, modelled.evaluation
        winner, test = modelled.leaderboard.winner, evaluation.scores[metric]
        return cls(
            cv=winner.score,
            train=winner.train_score,
            test=test.value,
            test_low=test.low,
            test_high=test.high,
            baseline=evaluation.baseline.scores[metric].value,
            rule=evaluation.rule.scores[metric].value if evaluation.rule else None,
        )


@dataclass(frozen=True)
class RunResult:
    """What `foldwise run --json` prints; docs/commands.md describes each field."""

    run_id: str
    flow_run_id: str
    name: str
    target: str
    task: str
    task_reason: str
    classes: list[str]
    positive: str | None
    metric: str
    model: str
    weights: dict[str, float]
    best_single: str
    rows: RowCounts
    fingerprint: str
    features: list[str]
    excluded: dict[str, str]
    findings: list[Finding]
    leaderboard: list[dict[str, Any]]
    left_out: dict[str, str]
    scores: Scores
    metrics: dict[str, dict[str, float | None]]
    confusion: list[list[int]] | None
    threshold: float | None
    decisions: list[str]
    verdict: str
    reasons: list[str]
    advice: list[str]
    promoted: bool
    promotion: Promotion
    refit: bool
    model_uri: str
    evaluated_model_uri: str
    model_bytes: int
    microseconds_per_row: float
    report: str
    seconds: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
