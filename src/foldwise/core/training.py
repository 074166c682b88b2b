"""The training side of a table: all that steps 3 to 6 may learn from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.metrics import Metric
from foldwise.core.model_options import ModelOptions
from foldwise.core.splitter import Splitter
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.columnar import Columnar, columnar

Task = Literal["binary", "multiclass", "regression"]


@dataclass(frozen=True)
class Target:
    """`reason` says why it is this task. `positive` is a position in `classes`, if binary."""

    name: str
    task: Task
    reason: str
    classes: list[str]
    positive: int | None
    spec: ColumnSpec


@dataclass(frozen=True)
class Rows:
    """Typed rows with their target. Under `--time` they are in time order.

    `table` has every column of the file but the target, and the reader's index. `y` holds class
    positions or values. Rows that share a number in `units` are never split.
    """

    table: pd.DataFrame
    y: Array
    units: Array
    weight: Array

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array) -> "Rows":
        return Rows(self.table.iloc[rows], self.y[rows], self.units[rows], self.weight[rows])


@dataclass(frozen=True)
class Fold:
    """Positions among the training rows."""

    fit: Array
    score: Array


@dataclass(frozen=True)
class Training:
    """All that may be learned from. `options` name columns as the table does."""

    options: ModelOptions
    splitter: Splitter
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
