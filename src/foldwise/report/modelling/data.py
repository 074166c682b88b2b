"""Section 2: the rows and columns, the findings and the validation."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.core.wording import cell_text, percent, shortened
from foldwise.report.blocks import Block, Facts, Heading, Section, Tag, Tone
from foldwise.report.modelling.common import MOST_TABLE_ROWS, long_table
from foldwise.result import Modelled
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.training.decisions.significance import spread_sample

TONES: dict[str, Tone] = {"blocker": "bad", "warning": "warn", "note": "plain"}
ROWS_FOR_LEVELS = 20_000


def data_section(modelled: Modelled) -> Section:
    dataset = modelled.dataset
    training = dataset.training
    described = [
        _described(training.rows.table[name], training.columns[name])
        for name in training.features[:MOST_TABLE_ROWS]
    ]
    header = ["Column", "Type", "Blank", "Values in the training rows"]
    blocks: list[Block] = [
        Facts(_overview(dataset) | {"Validation": _validation(modelled.validation)}),
        *_failed_checks(modelled.validation),
        Heading("Findings"),
        *finding_blocks(modelled.findings),
        Heading(f"Columns used: {len(training.features):,}"),
        *long_table(header, described, 15, right=[2], total=len(training.features)),
    ]
    if dataset.excluded:
        blocks.append(Heading(f"Columns left out: {len(dataset.excluded):,}"))
        blocks += long_table(["Column", "Why"], list(dataset.excluded.items()), 10)
    return Section("Data", blocks)


def _overview(dataset: Dataset) -> dict[str, object]:
    training = dataset.training
    problem, target, y = dataset.problem, training.target, training.rows.y
    if target.classes:
        counts = np.bincount(y, minlength=len(target.classes))
        order = np.argsort(-counts, kind="stable")
        shares = (f"'{target.classes[c]}' {percent(counts[c] / len(y))}" for c in order)
        spread = {"Classes": listed(shares)}
    else:
        spread = {"Its values": _numbers(y, "number")}
    chosen = f", chosen by {problem.where}" if problem.where else ""
    return {
        "Rows": f"{dataset.rows_read:,} read; {len(y):,} for training{chosen}",
        "Hold-out": f"{len(dataset.holdout):,} rows: {training.splitter.split.holdout}",
        "Target": f"{target.name}, {target.task}: {target.reason}",
        **spread,
    }


def _described(cells: pd.Series, spec: ColumnSpec) -> list[object]:
    known = cells.dropna()
    if known.empty:
        values = ""
    elif spec.type in ("number", "datetime"):
        values = _numbers(known.to_numpy(), spec.type)
    else:
        values = _levels(known.iloc[spread_sample(len(known), ROWS_FOR_LEVELS)], spec, len(known))
    blank = 1 - len(known) / len(cells)
    return [spec.name, spec.type, percent(blank) if blank else "", values]


def _levels(sample: pd.Series, spec: ColumnSpec, rows: int) -> str:
    """Rare values say little of a column, and may be people's names, so they are only counted."""
    counts = sample.value_counts()
    common = counts[counts >= max(3, 0.02 * len(sample))].iloc[:3]
    named = ", ".join(
        f"{shortened(cell_text(level, spec.type), 24)} ({percent(count / len(sample))})"
        for level, count in common.items()
    )
    others = f"{'at least ' if rows > len(sample) else ''}{len(counts) - len(common):,}"
    if common.empty:
        return f"{others} different values"
    return f"{named} and {others} more" if len(counts) > len(common) else named


def _numbers(values: Any, column_type: str) -> str:
    middle = np.partition(values, len(values) // 2)[len(values) // 2]
    low, median, high = (cell_text(v, column_type) for v in (values.min(), middle, values.max()))
    return f"{low} to {high}, median {median}"


def finding_blocks(findings: list[Finding]) -> list[Block]:
    if not findings:
        return ["There are none."]
    gravest = sorted(findings, key=lambda finding: list(TONES).index(finding.severity))
    rows = [[Tag(f.severity, TONES[f.severity]), f.message, f.code] for f in gravest]
    grave = sum(finding.severity != "note" for finding in findings)
    return long_table(["Severity", "Finding", "Code"], rows, max(grave, 8))


def _validation(validation: dict[str, Any]) -> str:
    results = validation["results"]
    passed = sum(bool(result["success"]) for result in results)
    own = sum(r["expectation_config"]["meta"].get("source") == "user" for r in results)
    yours = f", {own:,} of them your constraints" if own else ""
    return (
        f"{passed:,} of {len(results):,} Great Expectations checks passed{yours}. "
        "They are stored with the model, to check new rows."
    )


def _failed_checks(validation: dict[str, Any]) -> list[Block]:
    rows = [
        [
            result["expectation_config"]["kwargs"].get("column", ""),
            result["expectation_config"]["type"].replace("_", " "),
            result["result"].get("unexpected_count"),
        ]
        for result in validation["results"]
        if not result["success"]
    ]
    return (
        [Heading("Failed checks"), *long_table(["Column", "Check", "Rows"], rows, 8)]
        if rows
        else []
    )
