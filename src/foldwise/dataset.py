"""What step 2 gives: the training side, which steps 3 to 6 see, and the hold-out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from foldwise.arrays import Array
from foldwise.evaluation.metrics import Metric
from foldwise.expressions import Expression
from foldwise.findings import Finding
from foldwise.problem import Problem
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.columnar import Columnar, columnar
from foldwise.target import Target


@dataclass(frozen=True)
class Rows:
    """Typed rows with their target. Under `--time` they are in time order.

    `table` has every column of the file but the target, and the reader's index. `y` holds class
    positions or values. Rows that share a number in `units` are never split.
    """

    table: pd.DataFrame
    y: Array
    units: Array

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array) -> "Rows":
        return Rows(self.table.iloc[rows], self.y[rows], self.units[rows])


@dataclass(frozen=True)
class Fold:
    """Positions among the training rows."""

    fit: Array
    score: Array


@dataclass(frozen=True)
class Training:
    """All that may be learned from. `problem` names columns as the table does."""

    problem: Problem
    target: Target
    metric: Metric
    columns: dict[str, ColumnSpec]
    features: list[str]
    rows: Rows
    folds: list[Fold]

    @cached_property
    def columnar(self) -> Columnar:
        """The features as arrays. Nothing in it is learned, so all folds share it."""
        return columnar(self.rows.table, [self.columns[name] for name in self.features])


@dataclass(frozen=True)
class Dataset:
    """`fingerprint` covers the whole content, and `holdout_fingerprint` the hold-out alone.

    `constrained` holds the columns with constraints, for chosen rows with or without a target.
    """

    training: Training
    holdout: Rows
    excluded: dict[str, str]
    findings: list[Finding]
    layout: dict[str, Any]
    rows_read: int
    fingerprint: str
    holdout_fingerprint: str
    constrained: pd.DataFrame
    rule: Expression | None
