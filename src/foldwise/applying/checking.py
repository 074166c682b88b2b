"""`foldwise check`: how a table is read, and what a run would find before it trains."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.core.findings import Finding
from foldwise.core.metrics import defined
from foldwise.core.rows import Target
from foldwise.core.splitter import Split, TooFewRows
from foldwise.reading import ReadOptions, TypedTable, read_table
from foldwise.reading.location import Location
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.data.exclusion import usable_columns
from foldwise.steps.data.loading import chosen_rows, load_dataset
from foldwise.steps.data.target import infer_target
from foldwise.steps.preprocessing.diagnostics import diagnose
from foldwise.steps.preprocessing.validation import validate_table
from foldwise.steps.problem.problem import Problem


@dataclass(frozen=True)
class Checked:
    """`reading` is `layout` in words. Nothing here varies between runs."""

    rows: int
    layout: dict[str, Any]
    reading: str
    columns: dict[str, dict[str, Any]]
    features: list[str]
    excluded: dict[str, str]
    findings: list[Finding] = field(default_factory=list)
    target: Target | None = None
    split: Split | None = None

    def to_dict(self) -> dict[str, Any]:
        """What `foldwise check --json` prints."""
        values = asdict(self)
        del values["target"], values["split"]
        if self.split:
            values["split"] = self.split.to_dict()
        if target := self.target:
            positive = None if target.positive is None else target.classes[target.positive]
            values |= {"target": target.name, "task": target.task, "task_reason": target.reason}
            values |= {"classes": target.classes, "positive": positive}
        return values


def check_table(
    source: Location,
    options: ReadOptions,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    suite: Path | None = None,
    data_docs: Path | None = None,
    save_suite: Path | None = None,
) -> Checked:
    """Describe a table that has no target, and hold it to the `suite`."""
    table = read_table(source, options)
    checked = _described(table, {}, drop, keep)
    validate_table(table, checked.features, {}, suite, data_docs, save_suite)
    return checked


def check_problem(
    problem: Problem, data_docs: Path | None = None, save_suite: Path | None = None
) -> Checked:
    """Describe the problem's table, validate it, choose the split and look for leaks."""
    table = read_table(problem.data, problem, problem.target)
    name = table.column(problem.target)
    checked = _described(table, {name: "target"}, problem.drop, problem.keep)
    checked.excluded.pop(name)
    chosen = chosen_rows(table, problem.where)
    rows = table if problem.where is None else table.at(chosen)
    validate_table(
        rows, checked.features, problem.constraints, problem.suite, data_docs, save_suite
    )
    obstacle = "No column is left to predict from."
    if checked.features:
        try:
            dataset = load_dataset(problem, table)
        except TooFewRows as error:
            obstacle = f"{error.problem} {error.hint}"
        else:
            return replace(
                checked,
                features=dataset.training.features,
                excluded=dataset.excluded,
                findings=dataset.findings + diagnose(dataset.training),
                target=dataset.training.target,
                split=dataset.training.splitter.split,
            )
    findings = [*checked.findings, Finding("cannot_train", "blocker", obstacle)]
    if table.typed[name][chosen].nunique() < 2:
        return replace(checked, findings=findings)
    target, notes = infer_target(table, name, problem.task, problem.positive, chosen)
    return replace(checked, findings=notes + findings, target=target)


def _described(
    table: TypedTable, reserved: dict[str, str], drop: Collection[str], keep: Collection[str]
) -> Checked:
    kept = [table.column(name) for name in keep]
    table = table.keeping(kept)
    features, excluded, findings = usable_columns(table, reserved, drop, keep)
    return Checked(
        rows=len(table.typed),
        layout=table.layout,
        reading=table.describe_layout(),
        columns={name: _summary(table.typed[name], spec) for name, spec in table.columns.items()},
        features=features,
        excluded=excluded,
        findings=table.findings_for({*features, *reserved}, kept) + findings,
    )


def _summary(values: pd.Series, spec: ColumnSpec) -> dict[str, Any]:
    summary: dict[str, Any] = {"type": spec.type, "missing": int(values.isna().sum())}
    if spec.type == "number":
        summary |= {name: defined(values.agg(name)) for name in ("mean", "min", "max")}
    elif spec.type == "datetime":
        ends = {"min": values.min(), "max": values.max()}
        summary |= {name: None if pd.isna(end) else end.isoformat() for name, end in ends.items()}
    elif spec.type in ("category", "text"):
        summary["distinct"] = int(values.nunique())
    return summary | {"read_as": spec.describe()}
