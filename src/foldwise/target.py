"""What is predicted."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from foldwise.arrays import Array
from foldwise.findings import Finding
from foldwise.reading import Table
from foldwise.runtime.cells import ColumnSpec

Task = Literal["binary", "multiclass", "regression"]


@dataclass(frozen=True)
class Target:
    name: str
    task: Task
    reason: str
    classes: list[str]
    positive: int | None
    spec: ColumnSpec


def infer_target(
    table: Table,
    name: str,
    task: str | None = None,
    positive: str | None = None,
    rows: Array | None = None,
) -> tuple[Target, list[Finding]]:
    name = table.column(name)
    spec, counts = (
        table.columns[name],
        table.raw[name].dropna().astype(str).value_counts().sort_index(),
    )
    if task == "regression" or (task is None and spec.type == "number" and len(counts) > 10):
        return Target(name, "regression", "many numbers", [], None, spec), []
    if len(counts) == 2:
        return Target(
            name, "binary", "two values", list(counts.index), int(counts.argmin()), spec
        ), []
    return Target(name, "multiclass", "few values", list(counts.index), None, spec), []


def target_values(table: Table, target: Target) -> Array:
    if not target.classes:
        return np.asarray(table.typed[target.name], dtype=float)
    cells = table.raw[target.name]
    found = cells.astype(str).map({c: i for i, c in enumerate(target.classes)}).fillna(-1)
    return np.asarray(found.where(cells.notna()), dtype=float)
