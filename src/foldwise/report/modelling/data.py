"""The section on the data: the rows and columns, the findings and the validation."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.core.wording import cell_text, percent
from foldwise.report.blocks import Block, Facts, Heading, Note, Section, Table, Tag, Tone
from foldwise.report.modelling.common import MOST_TABLE_ROWS, level_names, long_table
from foldwise.result import Modelled
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.preprocessing.validation.expectations import columns_of
from foldwise.steps.training.decisions.significance import spread_sample

TONES: dict[str, Tone] = {"blocker": "bad", "warning": "warn", "note": "plain"}
SOURCES = {
    "user": "your constraints",
    "suite": "your --suite",
    "derived": "derived from the training rows",
    "champion": "the champion's suite",
}
ROWS_FOR_LEVELS = 20_000


def data_section(modelled: Modelled) -> Section:
    dataset = modelled.dataset.as_read
    training = dataset.training
    described = [
        _described(training.rows.table[name], training.columns[name])
        for name in training.features[:MOST_TABLE_ROWS]
    ]
    header = ["Column", "Type", "Blank", "Values in the training rows"]
    blocks: list[Block] = [
        Facts(_overview(modelled.dataset) | _stated(dataset)),
        Heading("Findings"),
        *finding_blocks(modelled.findings),
        Heading("Validation"),
        *_validation(modelled.validation["results"]),
    ]
    if described:
        blocks.append(Heading(f"Columns used: {len(training.features):,}"))
        blocks += long_table(header, described, 15, right=[2], total=len(training.features))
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
        spread = {"Classes": listed(shares, 6)}
    else:
        spread = {"Its values": _numbers(y, "number")}
    chosen = f", chosen by {problem.where}" if problem.where else ""
    rows = "values" if dataset.history else "rows"
    return {
        "Rows": f"{dataset.rows_read:,} read{chosen}",
        "Training": f"{len(y):,} {rows}",
        "Hold-out": f"{len(dataset.holdout):,} {rows}: {training.splitter.split.holdout}",
        "Target": f"{target.name}, {target.task}: {target.reason}",
        **spread,
    }


def _stated(dataset: Dataset) -> dict[str, str]:
    """What the user has said of single columns."""
    options = dataset.training.options
    stated = {
        "Derived columns": "; ".join(options.derive),
        "Predictions only rise with": ", ".join(options.increasing),
        "Predictions only fall with": ", ".join(options.decreasing),
        "Rows weighted by": options.weight,
        "In proportion to": options.exposure,
        "Known ahead": ", ".join(dataset.problem.known_ahead),
    }
    return {name: value for name, value in stated.items() if value}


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
    shares = zip(level_names(common.index, spec), common / len(sample), strict=True)
    named = ", ".join(f"{name} ({percent(share)})" for name, share in shares)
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


def _validation(results: list[dict[str, Any]]) -> list[Block]:
    counts, failed = [], []
    for source, name in SOURCES.items():
        own = [r for r in results if r["expectation_config"]["meta"].get("source") == source]
        if own:
            counts.append([name, len(own), sum(bool(result["success"]) for result in own)])
        failed += [[*_failure(result), name] for result in own if not result["success"]]
    blocks: list[Block] = [Table(["Great Expectations checks", "Run", "Passed"], counts)]
    if failed:
        blocks += long_table(["Failed check", "Column", "Rows", "Source"], failed, 8)
    return [*blocks, Note("The model keeps its own checks, and applies them to new rows.")]


def _failure(result: dict[str, Any]) -> list[object]:
    expectation = result["expectation_config"]
    return [
        expectation["type"].replace("_", " "),
        ", ".join(columns_of(expectation)),
        result["result"].get("unexpected_count"),
    ]
