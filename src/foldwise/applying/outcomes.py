"""`foldwise outcomes`: join labels that came later to what was predicted then, and score that."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.applying.outcome_keys import OutcomeKeys
from foldwise.applying.scorecard import Scorecard, Scored
from foldwise.applying.trained_rows import TrainedRows
from foldwise.core.address import Url
from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.core.shell import command
from foldwise.reading import ReadOptions, TypedTable, read_like
from foldwise.reading.location import describe
from foldwise.steps.data.target import target_values
from foldwise.tracking import predictions
from foldwise.tracking.provenance import provenance
from foldwise.tracking.runs import tracked_run
from foldwise.tracking.workspace import Workspace

PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
MOST_CHILD_RUNS = 60


@dataclass(frozen=True)
class Group:
    """One version's scores, in one period or, where that is None, in all."""

    version: int
    period: str | None
    rows: int
    trained_rows: int
    scores: dict[str, float | None]
    decay: bool


@dataclass(frozen=True)
class Outcomes:
    """What `foldwise outcomes --json` prints. `matched` of the `labels` have a prediction."""

    name: str
    labels: int
    matched: int
    period: str
    versions: list[Group]
    periods: list[Group]
    findings: list[Finding]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def score_outcomes(
    workspace: Workspace,
    name: str,
    data: Path | Url | pd.DataFrame,
    reading: ReadOptions,
    period: str = "week",
) -> Outcomes:
    """A row that was predicted several times counts once in a period, by its last prediction."""
    files: dict[int, list[Path]] = defaultdict(list)
    keys_of: dict[int, OutcomeKeys] = {}
    for path in predictions.kept(workspace, name):
        keys = OutcomeKeys.from_facts(predictions.facts_of(path))
        keys_of[keys.version] = keys
        files[keys.version].append(path)
    if not files:
        raise InputError(
            f"The workspace {workspace.root} keeps no predictions of '{name}'.",
            "They are kept when a model that was trained with --id predicts rows with that id: "
            f"{command('foldwise', 'predict', name, 'DATA', '--output', 'FILE')}.",
        )
    newest = keys_of[max(keys_of)]
    table = read_like(data, [newest.id_spec, newest.target.spec], {}, reading)
    versions: list[Group] = []
    periods: list[Group] = []
    findings, matched = list(table.findings), set()
    for version, keys in sorted(keys_of.items()):
        joined = _joined(_labels(table, keys), files[version], period)
        if len(joined):
            matched.update(joined["label"].unique())
            whole, parts, found = _score_version(workspace, keys, joined)
            versions, periods, findings = [*versions, whole], periods + parts, findings + found
    labels = _labels(table, newest)
    if not matched:
        raise InputError(
            f"None of the {len(labels):,} labels has a kept prediction of '{name}'.",
            f"Check that '{newest.id}' holds the ids that were predicted, written the same way.",
        )
    return Outcomes(name, len(labels), len(matched), period, versions, periods, findings)


def _labels(table: TypedTable, keys: OutcomeKeys) -> pd.DataFrame:
    """The keys, `y` and the row's number as `label`, once for each key."""
    found = keys.of(table.raw)
    if found is None:  # an earlier version had another id
        return pd.DataFrame(columns=["id", "y", "label"])
    on = list(found)
    labels = found.assign(y=target_values(table, keys.target)).dropna().drop_duplicates()
    if len(clashing := labels["id"][labels.duplicated(on)]):
        examples = listed((f"'{each:.40}'" for each in clashing.unique()), 3)
        timed = keys.time and "time" not in on
        raise InputError(
            f"Some ids have more than one '{keys.target.name}', such as {examples}.",
            f"Add the column '{keys.time.name}'." if keys.time and timed else "Keep one of each.",
        )
    return labels.assign(label=labels.index)


def _joined(labels: pd.DataFrame, files: list[Path], period: str) -> pd.DataFrame:
    """Each label's last prediction in each period, oldest first. One file is read at a time."""
    by_period: dict[str, pd.DataFrame] = {}
    for path in files if len(labels) else ():
        kept = pd.read_parquet(path)
        on = [key for key in ("id", "time") if key in kept and key in labels]
        if "time" not in on and labels["id"].duplicated().any():
            continue  # without their time, these predictions fit several labels
        name = _period_of(predictions.predicted_at(path), period)
        rows = kept.merge(labels[[*on, "y", "label"]], on=on).assign(period=name)
        by_period[name] = pd.concat([by_period.get(name), rows]).drop_duplicates(
            "label", keep="last"
        )
    return pd.concat(by_period.values(), ignore_index=True) if by_period else pd.DataFrame()


def _period_of(moment: datetime, period: str) -> str:
    return moment.strftime(PERIODS[period])


def _score_version(
    workspace: Workspace, keys: OutcomeKeys, joined: pd.DataFrame
) -> tuple[Group, list[Group], list[Finding]]:
    origin = provenance(workspace, keys.uri)
    exposure = origin.exposure()
    trained = TrainedRows(exposure, origin.refitted) if exposure else None

    def scored(rows: pd.DataFrame, period: str | None) -> tuple[Group, Scored]:
        card = Scorecard(keys.target)
        numbers = rows.drop(columns=["id", "time", "period", "label", "y"], errors="ignore")
        card.add(rows["y"].to_numpy(np.float64), numbers)
        where = f" (version {keys.version}{f', {period}' if period else ''})"
        found = card.scored(keys.metric, origin.scores, trained, where)
        decay = any(finding.code == "decay" for finding in found.findings)
        return Group(
            keys.version, period, found.rows, found.trained_rows, found.scores, decay
        ), found

    whole, overall = scored(joined.drop_duplicates("label", keep="last"), None)
    parts = [scored(rows, period) for period, rows in joined.groupby("period")]
    # A fall in the latest period must not hide behind the good ones before it.
    latest = [] if whole.decay else [f for f in parts[-1][1].findings if f.code == "decay"]
    return whole, [group for group, _ in parts], overall.findings + latest


def log_outcomes(workspace: Workspace, outcomes: Outcomes, data: Path | Url) -> str:
    """Log a run with each version's scores, and a child for each version and period."""
    with tracked_run(workspace, outcomes.name, f"outcomes {data.name}", "outcomes") as run:
        totals = {
            f"v{group.version}_{name}": value
            for group in outcomes.versions
            for name, value in ({"rows": group.rows} | group.scores).items()
        }
        decayed = [str(group.version) for group in outcomes.versions if group.decay]
        run.log(
            params={"data": describe(data), "period": outcomes.period},
            metrics={"labels": outcomes.labels, "matched": outcomes.matched} | totals,
            tags={"decayed": ", ".join(decayed) or "none"},
        )
        for group in sorted(outcomes.periods, key=lambda g: g.period or "")[-MOST_CHILD_RUNS:]:
            run.child(
                f"version {group.version}, {group.period}",
                params={"version": group.version, "period": group.period},
                metrics={"scored_rows": group.rows}
                | {f"new_{name}": score for name, score in group.scores.items()},
                tags={"decay": group.decay},
            )
        run.log_json(outcomes.to_dict(), "outcomes.json")
    return run.id
