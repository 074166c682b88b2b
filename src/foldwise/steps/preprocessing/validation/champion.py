"""Today's table against the suite and the reference of the name's champion."""

from collections.abc import Collection
from typing import Any, Protocol

import pandas as pd

from foldwise.core.findings import Finding
from foldwise.runtime.cell_text import UnclearCells
from foldwise.runtime.cells import ColumnSpec, typed_cells
from foldwise.steps.preprocessing.gross_changes import ROWS, GrossCheck, gross_change
from foldwise.steps.preprocessing.validation.breaches import failures
from foldwise.steps.preprocessing.validation.engine import run_expectations
from foldwise.steps.preprocessing.validation.expectations import HAS_ROWS, columns_of


class Champion(Protocol):
    """What a model stores of its training table."""

    @property
    def columns(self) -> list[ColumnSpec]: ...
    @property
    def suite(self) -> dict[str, Any]: ...
    @property
    def reference(self) -> dict[str, Any]: ...


def validate_against(
    champion: Champion,
    typed: pd.DataFrame,
    columns: dict[str, ColumnSpec],
    target: pd.Series,
    accepted: Collection[str],
) -> tuple[dict[str, Any], list[Finding]]:
    """The result of the champion's derived expectations on `typed`, and what stands out.

    Its constraints are not repeated: today's problem states its own. `target` holds the training
    rows' targets alone.
    """
    shared = [spec for spec in champion.columns if spec.name in typed]
    rows = typed[[spec.name for spec in shared]]
    for spec in (spec for spec in shared if columns[spec.name].type != spec.type):
        rows = rows.assign(**{spec.name: _as_read_then(rows[spec.name], spec)})
    expectations = [
        each | {"meta": {"source": "champion"}}
        for each in champion.suite.get("expectations", [])
        if each["meta"]["source"] == "derived" and each["type"] != HAS_ROWS
        if all(name in rows for name in columns_of(each))
    ]
    training_rows, rows_then = len(target), _training_rows(champion)
    # The champion's count is of training rows, and `typed` has the hold-out too.
    fewest = -(-rows_then * len(typed) // (2 * training_rows))
    has_rows = {"type": HAS_ROWS, "kwargs": {"min_value": fewest}, "meta": {"source": "champion"}}
    result = run_expectations([has_rows, *expectations], rows)

    check = GrossCheck(champion.reference | champion.suite.get("meta", {}).get("target", {}))
    check.add(rows)
    if target.dtype.kind == "f":
        check.add(target.to_frame())
    findings = check.findings(accepted)
    if len(typed) < fewest and ROWS not in accepted:
        lost = f"it has {training_rows:,} rows to train on, and the champion had {rows_then:,}"
        findings.append(gross_change(ROWS, lost))
    named = {name for finding in findings for name in finding.columns}
    for breaches in failures(result, rows):
        if breaches.columns and named.isdisjoint(breaches.columns):
            message = f"The table fails the champion's suite: {breaches}."
            findings.append(Finding("unlike_champion", "warning", message, breaches.columns))
    return result, findings


def _as_read_then(values: pd.Series, spec: ColumnSpec) -> Any:
    try:
        return typed_cells(values, spec)
    except UnclearCells:
        return typed_cells([None] * len(values), spec)


def _training_rows(champion: Champion) -> int:
    counted = max((sum(bins["counts"]) for bins in champion.reference.values()), default=0)
    return int(champion.suite.get("meta", {}).get("training_rows", counted))
