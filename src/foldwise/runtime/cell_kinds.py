"""A column's cells sorted by what their source says they are: text, numbers, dates or durations."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.runtime.cell_text import (
    TEXT,
    Column,
    arrow_cells,
    cell_text,
    column_text,
    float_text,
    without_markers,
)
from foldwise.runtime.dates import read_moments
from foldwise.runtime.moments import SECOND, Floats, Moments
from foldwise.runtime.numerals import plain_numbers

_NUMBERS = (int, float, Decimal, np.integer, np.floating, np.bool_)


class Cells:
    """`text`, `numbers`, `hours` and `moments` each have a place for every row, which is blank
    where the cell is of another kind. One that no cell belongs to may be None.
    """

    text: pa.Array | None = None
    numbers: Floats | None = None
    hours: Floats | None = None
    moments: Moments | None = None
    # The time zone that a whole column of dates is declared to have.
    zone: str | None = None

    def __init__(self, given: Column) -> None:
        self.given = given
        self._dates: dict[Any, Moments] = {}
        if isinstance(given, pd.Series) and given.dtype == np.float64:
            self.numbers = given.to_numpy()
        elif (values := arrow_cells(given)) is not None:
            self._sort_arrow(values)
        else:
            self._sort_objects(given if isinstance(given, list) else given.tolist())

    def __len__(self) -> int:
        return len(self.given)

    @cached_property
    def plain(self) -> Floats | None:
        """The text as numbers, if each cell is blank or a number as a program would write it."""
        if self.text is None:
            return None
        # Most columns of words show it in their first cells.
        if len(self) > 1000 and plain_numbers(without_markers(self.text[:100])) is None:
            return None
        return plain_numbers(without_markers(self.text))

    def dates(self, order: str | None, years: list[float] | None) -> Moments:
        """Every cell as a date. See `read_moments` for `order` and `years`."""
        if (key := (order, *(years or ()))) not in self._dates:
            found = read_moments(len(self), self.text, self.numbers, order, years)
            self._dates[key] = found if self.moments is None else self.moments.filled_from(found)
        return self._dates[key]

    def _sort_arrow(self, values: pa.Array) -> None:
        kind = values.type
        if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or kind == pa.float64():
            self.numbers = _floats(values)
        elif pa.types.is_floating(kind):
            # By its shortest digits, so that a float32's 0.1 is everyone else's 0.1.
            self.numbers = _floats(float_text(values))
        elif pa.types.is_decimal(kind):
            # Arrow's direct cast can miss the nearest float.
            self.numbers = _floats(values.cast(TEXT))
        elif pa.types.is_duration(kind):
            self.hours = _hours(values.cast(pa.duration("us"), safe=False).cast(pa.int64()))
        elif pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            self.zone = getattr(kind, "tz", None)
            values = values.cast(pa.timestamp("us", self.zone), safe=False)
            times = values.to_numpy(zero_copy_only=False)
            offsets = np.full(len(times), np.nan)
            if self.zone:
                local = pc.local_timestamp(values).to_numpy(zero_copy_only=False)
                offsets = (local - times) / np.timedelta64(1, "m")
            self.moments = Moments(times, offsets)
        else:
            self.text = column_text(values)

    def _sort_objects(self, values: list[Any]) -> None:
        kinds = set(map(type, values)) - {type(None)}
        if kinds == {str}:
            self.text = pa.array(values, TEXT)
            return
        if kinds <= {float} or (kinds <= {int, float} and max(map(_size, values)) < 1e308):
            self.numbers = np.array(values, np.float64)
            return
        groups: dict[str, list[Any]] = {}
        for place, cell in enumerate(values):
            if kind := _kind_of(cell):
                if kind not in groups:
                    groups[kind] = [None] * len(values)
                groups[kind][place] = cell
        if cells := groups.get("text"):
            self.text = pa.array(map(cell_text, cells), TEXT)
        if cells := groups.get("number"):
            self.numbers = np.array(list(map(_number, cells)))
        if cells := groups.get("duration"):
            self.hours = _hours(pa.array(list(map(_microseconds, cells)), pa.int64()))
        if cells := groups.get("date"):
            times, offsets = zip(*map(_moment, cells), strict=True)
            self.moments = Moments(np.array(times, "datetime64[us]"), np.array(offsets))


def _size(cell: float | None) -> float:
    return abs(cell) if type(cell) is int else 0


def _kind_of(cell: Any) -> str | None:
    if isinstance(cell, str | list | tuple | dict | np.ndarray):
        return "text"
    if pd.isna(cell):
        return None
    if isinstance(cell, timedelta | np.timedelta64):
        return "duration"
    if isinstance(cell, date | np.datetime64):
        return "date"
    return "number" if isinstance(cell, _NUMBERS) else "text"


def _number(cell: Any) -> float:
    if cell is None:
        return np.nan
    return float(cell if isinstance(cell, float | bool | np.bool_) else str(cell))


def _microseconds(cell: timedelta | np.timedelta64 | None) -> int | None:
    return None if cell is None else int(np.timedelta64(cell, "us").astype(np.int64))


def _moment(cell: Any) -> tuple[Any, float]:
    if isinstance(cell, datetime) and (offset := cell.utcoffset()) is not None:
        return cell.astimezone(UTC).replace(tzinfo=None), offset.total_seconds() / 60
    return cell, np.nan


def _floats(values: pa.Array) -> Floats:
    return np.asarray(values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _hours(microseconds: pa.Array) -> Floats:
    """Summed as a written h:mm:ss is, so that both give the same float."""
    counts = _floats(microseconds)
    minutes, within = np.divmod(np.abs(counts), 60 * SECOND)
    return np.asarray(
        np.sign(counts) * (minutes // 60 + minutes % 60 / 60 + within / SECOND / 3600)
    )
