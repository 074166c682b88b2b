"""Raw cells to typed values, by decisions that were made once, on the training table."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.runtime.cell_text import (
    MARKERS,
    NO_TEXT,
    TEXT,
    among,
    column_text,
    float_text,
    label_key,
    map_distinct,
    name_key,
    tidy,
    tidy_name,
)
from foldwise.runtime.dates import read_dates
from foldwise.runtime.numerals import read_clock, read_numbers, read_truths

ColumnType = Literal["number", "category", "boolean", "datetime", "text", "identifier", "empty"]
ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_STR = pd.StringDtype("pyarrow", na_value=np.nan)
# What pandas would read as a number, short of whole numbers that a float cannot tell apart.
_NUMBER_LIKE = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
_LONG_WHOLE = re.compile(r"\d{16,}")


class MissingColumns(ValueError):
    def __init__(self, names: list[str]) -> None:
        super().__init__(names)
        self.names = names

    def __str__(self) -> str:
        return f"The model needs columns that are absent: {', '.join(self.names)}."


@dataclass(frozen=True)
class ColumnSpec:
    """Every decision needed to read one new cell of a column. `asdict` gives plain JSON."""

    name: str
    type: ColumnType
    # What an identifier is when the user keeps it.
    otherwise: ColumnType | None = None
    # Values that the user declared missing, and usual markers, such as NA, that are values here.
    missing: list[str] = field(default_factory=list)
    literal: list[str] = field(default_factory=list)
    # What NaN stands for: set where pd.read_csv can only have made it of one literal marker.
    nan_as: str | None = None
    decimal: str = "."
    unit: str = ""
    clock: bool = False
    date_order: str | None = None
    # The spelling that each value's other spellings take. It is no list of allowed values.
    levels: list[str] = field(default_factory=list)
    keep_case: bool = False
    # The length of zero-padded codes, whose zeros pandas and spreadsheets drop.
    width: int = 0
    # Another column had this name but for case or spacing, so only the exact name will do.
    has_namesake: bool = False

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        return cls(**values)

    def kept(self) -> Self:
        """The spec of this column under --keep."""
        return replace(self, type=self.otherwise, otherwise=None) if self.otherwise else self

    def describe(self) -> str:
        """The decisions that are not the plain ones, as a short phrase."""
        decisions = {
            f"{self.otherwise} if kept": self.otherwise,
            "decimal comma": self.decimal == ",",
            f"in {self.unit}": self.unit,
            "h:mm in hours": self.clock,
            ORDER_NAMES.get(self.date_order or "", ""): self.date_order,
            f"codes of {self.width} digits": self.width,
            "case kept": self.keep_case,
            f"missing: {', '.join(self.missing)}": self.missing,
            f"not missing: {', '.join(self.literal)}": self.literal,
        }
        return "; ".join(phrase for phrase, applies in decisions.items() if applies)


def typed_rows(raw: pd.DataFrame, specs: Sequence[ColumnSpec]) -> pd.DataFrame:
    """The specs' columns, typed, on the index of `raw`."""
    places = find_columns(raw.columns, specs)
    if absent := [spec.name for spec in specs if spec.name not in places]:
        raise MissingColumns(absent)
    # Walking all columns is quicker than picking each, but for a few out of very many.
    if raw.shape[1] > 2 * len(specs):
        raw = raw.iloc[:, list(places.values())]
        places = {name: place for place, name in enumerate(places)}
    columns = [cells for _, cells in raw.items()]
    typed = {spec.name: typed_cells(columns[places[spec.name]], spec) for spec in specs}
    return pd.DataFrame(typed, index=raw.index, copy=False)


def find_columns(names: Iterable[Any], specs: Sequence[ColumnSpec]) -> dict[str, int]:
    """The position of each column that is there, found by its name or else by a near one."""
    exact: dict[str, int] = {}
    for place, name in enumerate(names):
        # A DataFrame can repeat a name; the reader numbers the repeats, as pd.read_csv does.
        exact[unused_name(tidy_name(name), exact)] = place
    places = {spec.name: exact[spec.name] for spec in specs if spec.name in exact}
    if len(places) < len(specs):
        others = [(name_key(name), place) for name, place in exact.items() if name not in places]
        counts, near = Counter(name for name, _ in others), dict(others)
        for spec in specs:
            key = name_key(spec.name)
            if spec.name not in places and not spec.has_namesake and counts[key] == 1:
                places[spec.name] = near[key]
    return places


def unused_name(name: str, taken: Container[str]) -> str:
    repeat, numbered = 0, name
    while numbered in taken:
        repeat += 1
        numbered = f"{name}.{repeat}"
    return numbered


def typed_cells(cells: pd.Series, spec: ColumnSpec) -> Any:
    """One column's values: float64 with NaN, datetime64[us] with NaT, or pandas `str`."""
    if spec.type == "empty":
        return np.full(len(cells), np.nan)
    if spec.type == "number":
        return _numbers(cells, spec)
    if spec.type == "datetime":
        return _dates(cells, spec)
    if spec.type == "boolean":
        return read_truths(_declared_blank(column_text(cells), spec))
    if spec.otherwise == "number":
        # Through its value, so that 1234, 1234.0 and 1,234 are one identifier.
        text = tidy(column_text(cells, spec.decimal))
        text = pc.coalesce(float_text(pa.array(_numbers(cells, spec))), text)
    else:
        text = tidy(column_text(cells))
    return _STR.__from_arrow__(_labels(text, spec))


def _numbers(cells: pd.Series, spec: ColumnSpec) -> NDArray[np.float64]:
    # A float32 goes through its text, so that its 0.1 is everyone else's 0.1.
    if cells.dtype.kind in "iub" or cells.dtype == np.float64:
        numbers = cells.to_numpy(np.float64, na_value=np.nan)
    else:
        text = _declared_blank(column_text(cells, spec.decimal), spec)
        numbers = read_clock(text) if spec.clock else read_numbers(text, spec.decimal, spec.unit)
    usable = np.isfinite(numbers)
    if spec.missing:
        usable &= ~np.isin(numbers, _marker_values(tuple(spec.missing), spec.decimal))
    return np.where(usable, numbers + 0.0, np.nan)  # the sum turns -0.0 into 0.0


@lru_cache(maxsize=256)
def _marker_values(markers: tuple[str, ...], decimal: str) -> NDArray[np.float64]:
    return read_numbers(pa.array(markers, TEXT), decimal)


def _dates(cells: pd.Series, spec: ColumnSpec) -> NDArray[np.datetime64]:
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        cells = cells.dt.tz_convert(None)
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "M":
        moments = np.asarray(cells.to_numpy().astype("datetime64[us]"))
    else:
        moments = read_dates(_declared_blank(column_text(cells), spec), spec.date_order)
    if spec.missing:
        markers = read_dates(pa.array(spec.missing, TEXT), spec.date_order or "ymd")
        moments = np.where(np.isin(moments, markers), np.datetime64("NaT", "us"), moments)
    return moments


def _declared_blank(text: pa.Array, spec: ColumnSpec) -> pa.Array:
    return pc.if_else(among(tidy(text), spec.missing), NO_TEXT, text) if spec.missing else text


def _labels(text: pa.Array, spec: ColumnSpec) -> pa.Array:
    if spec.nan_as and text.null_count:
        text = text.fill_null(spec.nan_as)
    blank = MARKERS.difference(spec.literal).union(spec.missing)
    if spec.width:
        text = pc.if_else(pc.ascii_is_decimal(text), pc.utf8_lpad(text, spec.width, "0"), text)
    if spec.type != "category":
        return pc.if_else(among(text, blank), NO_TEXT, text)
    spell = _speller(tuple(spec.levels), spec.keep_case)
    return map_distinct(text, lambda cell: None if cell in blank else spell(cell), TEXT)


@lru_cache(maxsize=4096)
def _speller(levels: tuple[str, ...], keep_case: bool) -> Callable[[str], str]:
    """From a cell to the level that it is a spelling of, where there is exactly one."""
    key: Callable[[str], str] = str if keep_case else label_key
    by_key = {key(level): level for level in levels}
    numbered = [level for level in levels if _NUMBER_LIKE.fullmatch(level.lower())]
    counts = Counter(map(float, numbered))
    by_value = {float(level): level for level in numbered if counts[float(level)] == 1}

    def spell(cell: str) -> str:
        folded = key(cell)
        if folded in by_key:
            return by_key[folded]
        if by_value and _NUMBER_LIKE.fullmatch(folded) and not _LONG_WHOLE.fullmatch(folded):
            return by_value.get(float(folded), cell)
        return cell

    return spell
