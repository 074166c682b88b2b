"""Labelled rows, what is predicted of them, and one cut through them."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from foldwise.core.arrays import Array
from foldwise.runtime.cells import ColumnSpec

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
    """Typed rows with their target. Under an ordered splitter they are in time order.

    `table` has every column of the file but the target, and the reader's index. `y` holds class
    positions or values. Rows that share a number in `units` are never split. In a forecast,
    `scale` is the usual error of the naive forecast in each row's series.
    """

    table: pd.DataFrame
    y: Array
    units: Array
    weight: Array
    scale: Array | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array) -> Rows:
        scale = None if self.scale is None else self.scale[rows]
        return Rows(self.table.iloc[rows], self.y[rows], self.units[rows], self.weight[rows], scale)


@dataclass(frozen=True)
class Fold:
    """The positions of the rows that are fitted, and of those that are scored."""

    fit: Array
    score: Array
