"""What a modelling run gives back."""

import json
from collections.abc import Callable
from dataclasses import InitVar, asdict, dataclass, fields
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.core.findings import Finding
from foldwise.core.wording import number
from foldwise.runtime.model import Model, SupervisedModel
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.evaluation.results import Evaluation
from foldwise.steps.selection.leaderboard import Leaderboard


@dataclass(frozen=True, repr=False)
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

    @cached_property
    def shipped(self) -> Model:
        fitted, history = self.refitted or self.model, self.dataset.history
        return history.continued_by(fitted) if history else fitted

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The shipped model's predictions for raw rows, on their index."""
        return self.shipped.predict(frame)

    def leaderboard_frame(self) -> pd.DataFrame:
        """One row for each family, best first."""
        return leaderboard_frame(leaderboard_lines(self.leaderboard))

    def findings_frame(self) -> pd.DataFrame:
        """One row for each finding."""
        return findings_frame(self.findings)

    def __repr__(self) -> str:
        metric, model = self.dataset.training.metric.name, self.leaderboard.winner.name
        return f"<Modelled {_in_brief(self.evaluation.verdict, model, metric, Scores.of(self))}>"

    def _repr_html_(self) -> str:
        points = [self.evaluation.summary, *self.evaluation.reasons]
        reasons = "".join(f"<li>{escape(point)}</li>" for point in points)
        tables = self.leaderboard_frame().to_html() + self.findings_frame().to_html(index=False)
        return f"<h3>Verdict: {self.evaluation.verdict}</h3><ul>{reasons}</ul>{tables}"


@dataclass(frozen=True)
class Promotion:
    """What the registry did with a run. A no-go has no `version`.

    Where a champion was challenged, both scores are on the `rows` that neither trained on.
    `headline` says in one line whether the champion changed. `failed` means that a comparison was
    due and could not be made. `holdout_looks` counts the name's runs scored on this hold-out.
    `command` overrides the result, where the user may want to.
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
    command: str = ""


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
    def of(cls, modelled: Modelled) -> Scores:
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


@dataclass(frozen=True, repr=False)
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
    split: dict[str, Any]
    rows: RowCounts
    fingerprint: str
    features: list[str]
    excluded: dict[str, str]
    findings: list[Finding]
    leaderboard: list[dict[str, Any]]
    left_out: dict[str, str]
    scores: Scores
    metrics: dict[str, dict[str, float | None]]
    rivals: dict[str, float | None]
    other_use: dict[str, Any] | None
    requirements: list[dict[str, Any]]
    costs: dict[str, Any] | None
    fairness: dict[str, dict[str, dict[str, Any]]]
    confusion: list[list[int]] | None
    threshold: float | None
    decisions: list[str]
    summary: str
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
    predictor: InitVar[Callable[..., pd.DataFrame] | None] = None

    def __post_init__(self, predictor: Callable[..., pd.DataFrame] | None) -> None:
        vars(self)["predictor"] = predictor  # not a field, so that the fields stay plain data

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def predict(self, frame: pd.DataFrame, **options: Any) -> pd.DataFrame:
        """This run's predictions for raw rows, as `load_model(model_uri).predict` gives them."""
        return vars(self)["predictor"](frame, **options)

    def leaderboard_frame(self) -> pd.DataFrame:
        """One row for each family, best first."""
        return leaderboard_frame(self.leaderboard)

    def findings_frame(self) -> pd.DataFrame:
        """One row for each finding."""
        return findings_frame(self.findings)

    def __repr__(self) -> str:
        brief = _in_brief(self.verdict, self.model, self.metric, self.scores)
        return f"<RunResult '{self.name}' {brief}; run {self.run_id[:8]}>"

    def _repr_html_(self) -> str:
        report = Path(self.report)
        page = page_in_notebook(report.read_text(encoding="utf-8")) if report.exists() else ""
        reasons = escape(" ".join([self.summary, *self.reasons]))
        return f"<p><strong>Verdict: {self.verdict}.</strong> {reasons}</p>{page}"


def page_in_notebook(html: str) -> str:
    """A page for a notebook, framed so that its styles do not reach the notebook's own."""
    return f'<iframe sandbox srcdoc="{escape(html)}" width="100%" height="800"></iframe>'


def leaderboard_lines(leaderboard: Leaderboard) -> list[dict[str, Any]]:
    """The leaderboard as plain JSON values."""
    return [
        {
            "model": entry.name,
            "status": entry.status,
            "score": entry.score,
            "spread": entry.spread,
            "train_score": entry.train_score,
            # A grid of the user's own may hold any object.
            "settings": json.loads(json.dumps(entry.settings, default=str), parse_constant=str),
            "seconds": round(entry.seconds, 2),
            "note": entry.note,
        }
        for entry in leaderboard.entries
    ]


def leaderboard_frame(lines: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(lines).astype(dict.fromkeys(["score", "spread", "train_score"], float))


def findings_frame(findings: list[Finding]) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, findings), columns=[each.name for each in fields(Finding)])


def _in_brief(verdict: str, model: str, metric: str, scores: Scores) -> str:
    return (
        f"{verdict}: {model}, {metric} {number(scores.test)} ({number(scores.test_low)} to "
        f"{number(scores.test_high)}), baseline {number(scores.baseline)}"
    )
