"""What every kind of source is asked for, and what it gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from foldwise.core.errors import InputError
from foldwise.core.findings import Finding
from foldwise.reading.options import ReadOptions

# A batch holds about this many cells.
BATCH_CELLS = 1_000_000
_SCALARS = (bool, int, float, Decimal, date, datetime, time, timedelta, bytes)


@dataclass(frozen=True)
class Request:
    """`wanted` are names that the table should have, `stored` the layout of the training table
    when new rows are read, and `whole` says whether all the rows will be held at once.
    """

    options: ReadOptions
    wanted: list[str]
    stored: dict[str, Any] | None = None
    whole: bool = True


class Source(ABC):
    """An opened table, which gives its cells in batches and in their own types.

    `header` has each column's name as written, or "" where it has none. `layout` and `findings`
    are complete once the batches are exhausted.
    """

    header: list[str]
    # Whether the cells were CSV text, which has no types and so no cell that is "only text".
    is_csv = False

    def __init__(self, name: str, kind: str, request: Request) -> None:
        self.name, self.request = name, request
        self.layout: dict[str, Any] = {"format": kind}
        self.findings: list[Finding] = []
        # By column, the currencies that a workbook shows numbers in, or "%" if it shows all so.
        self.shown: dict[int, frozenset[str]] = {}
        self._opened_as = self.fingerprint()

    @abstractmethod
    def read(self) -> Iterator[pd.DataFrame]:
        """At least one frame, with positions in `header` as columns and row numbers as index."""

    def fingerprint(self) -> object:
        """A cheap value that changes when the table does. A snapshot cannot change, so has none."""
        return None

    def batches(self) -> Iterator[pd.DataFrame]:
        """`read`, refused if the table changes meanwhile: that would also explain any error."""
        try:
            yield from self.read()
        except InputError, OSError:
            self._require_unchanged()
            raise
        self._require_unchanged()

    def _require_unchanged(self) -> None:
        if self.fingerprint() != self._opened_as:
            raise InputError(
                f"{self.name} changed while it was being read.",
                "Run the command again once whatever writes it has finished.",
            ) from None


@dataclass(frozen=True)
class File:
    """A file on this machine. `name` is for messages: the file may be a copy of what it names."""

    path: Path
    name: str
    suffix: str
    start: bytes


class FileSource(Source):
    """A kind of file."""

    def __init__(self, file: File, kind: str, request: Request) -> None:
        self.file = file
        super().__init__(file.name, kind, request)

    @staticmethod
    @abstractmethod
    def recognises(file: File) -> bool:
        """Whether the file's first bytes or its suffix are this kind's."""

    def fingerprint(self) -> object:
        return file_stamp(self.file.path)

    def damaged(self, kind: str, error: Exception) -> InputError:
        reason = str(error).replace(str(self.file.path), self.name).rstrip(". ")
        return InputError(f"{self.name} cannot be read as {kind}: {reason}.", "Save it again.")


def file_stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def batch_rows(columns: int) -> int:
    return max(BATCH_CELLS // max(columns, 1), 1000)


def sliced(frame: pd.DataFrame, whole: bool) -> Iterator[pd.DataFrame]:
    step = max(len(frame), 1) if whole else batch_rows(frame.shape[1])
    for start in range(0, max(len(frame), 1), step):
        yield frame.iloc[start : start + step]


def frame_of_values(columns: list[list[Any]], index: Any) -> pd.DataFrame:
    """Columns of Python values, each in one type if its values have one."""
    return pd.DataFrame(dict(enumerate(map(_column, columns))), copy=False).set_axis(index)


def _column(values: list[Any]) -> pd.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {str}:
        return pd.Series(values, dtype="str")
    if kinds == {date, datetime}:
        values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
    elif kinds != {int, float} and (len(kinds) > 1 or not kinds.issubset(_SCALARS)):
        return pd.Series(values, dtype=object)
    try:
        return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values)))
    except pa.ArrowException, OverflowError, TypeError:
        return pd.Series(values, dtype=object)
