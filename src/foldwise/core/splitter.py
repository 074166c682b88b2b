"""The seam that says how new rows will differ from the training rows.

Each kind is one file in `steps/data/splitters/`.
"""

from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

import pandas as pd
from pydantic import BaseModel, ConfigDict

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError
from foldwise.core.findings import Finding
from foldwise.core.rows import Fold, Rows, Target

FEWEST_ROWS = 20
HOLDOUT_SHARE = 0.2


class TooFewRows(InputError):
    """The table can be described, but not split and learned from."""


@dataclass(frozen=True)
class Split:
    """A split as the user is told of it.

    `kind` is random, group, time or given, and `by` names the columns that decide it. The last
    three are phrases: "the newest rows by 'week'", "later rows", "blocks of time".
    """

    kind: str
    by: tuple[str, ...]
    reason: str
    holdout: str
    audience: str
    unit_name: str

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "by": list(self.by), "reason": self.reason}


class SplitChoice(BaseModel):
    """A split as a problem file or a champion keeps it. `stated` says that the user chose it.

    Copies, runs and blocks are groups that no column names.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["random", "group", "time", "copies", "runs", "blocks"]
    by: tuple[str, ...] = ()
    reason: str = "The problem file gives this split."
    stated: bool = False


@dataclass(frozen=True)
class RowKeys:
    """The columns whose values a champion remembers, to tell later which rows are new to it."""

    unit: str | None = None
    time: str | None = None


@runtime_checkable
class Splitter(Protocol):
    """Cuts the hold-out and the folds. It holds settings only, never rows."""

    @property
    def split(self) -> Split: ...

    @property
    def row_keys(self) -> RowKeys: ...

    @property
    def ordered(self) -> bool:
        """Whether the rows are in time order, so that only the past may be learned from."""

    def arrange(self, typed: pd.DataFrame, positions: Array, findings: list[Finding]) -> Array:
        """The `positions` that can be split, in the order that the other methods expect."""

    def units(
        self, typed: pd.DataFrame, features: list[str], y: Array, findings: list[Finding]
    ) -> Array:
        """A hash for each row that no seed changes. Rows that share one are never split."""

    def holdout(self, rows: Rows, target: Target, findings: list[Finding]) -> Fold:
        """The rows to train on and the rows to hold out."""

    def folds(self, rows: Rows, target: Target, count: int, seed: int) -> list[Fold]:
        """Up to `count` cuts of the training rows, each like the hold-out's."""

    def blocks(self, rows: Rows) -> Array:
        """A label for each row. Rows that share one are resampled together."""

    def rivals(self, rows: Rows, target: Target, holdout: Rows) -> dict[str, Array]:
        """Named predictions for the hold-out that need no model. A constant comes first."""


@dataclass(frozen=True)
class OtherUse:
    """A second use that the data leaves plausible, and the question that tells the two apart."""

    splitter: Splitter
    question: str
