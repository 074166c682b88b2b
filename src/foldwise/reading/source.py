"""What every format is asked for, and what it gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from foldwise.core.findings import Finding
from foldwise.reading.options import ReadOptions

# A batch holds about this many cells.
BATCH_CELLS = 1_000_000


@dataclass(frozen=True)
class Request:
    """`wanted` are names that the table should have, `stored` the layout of the training table
    when new rows are read, and `whole` says whether all the rows will be held at once.
    """

    options: ReadOptions
    wanted: list[str]
    stored: dict[str, Any] | None = None
    whole: bool = True


@dataclass
class Source:
    """An opened table. `header` has each column's name as written, or "" where it has none.

    `chunks` yields at least one frame, whose columns are positions in `header` and whose index is
    the row numbers. `findings` and `layout` are complete once it is exhausted.
    """

    header: list[str]
    chunks: Iterator[pd.DataFrame]
    layout: dict[str, Any]
    findings: list[Finding] = field(default_factory=list)


def batch_rows(columns: int) -> int:
    return max(BATCH_CELLS // max(columns, 1), 1000)


def sliced(frame: pd.DataFrame, whole: bool) -> Iterator[pd.DataFrame]:
    step = max(len(frame), 1) if whole else batch_rows(frame.shape[1])
    for start in range(0, max(len(frame), 1), step):
        yield frame.iloc[start : start + step]
