"""Raw cells to typed values, by decisions that were made once, on the training table."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.runtime import meanings
from foldwise.runtime.cell_kinds import Cells
from foldwise.runtime.cell_text import (
    MARKERS,
    NO_TEXT,
    STR,
    TEXT,
    Column,
    among,
    as_mask,
    as_str,
    bytes_of,
    column_text,
    float_text,
    label_key,
    map_distinct,
    name_key,
    tidy,
    tidy_name,
    unclear_in,
    visible,
    without_markers,
)
from foldwise.runtime.cell_text import UnclearCells as UnclearCells  # typed_rows raises it
from foldwise.runtime.conventions import agreed, decimal_convention, order_convention
from foldwise.runtime.frames import as_frame
from foldwise.runtime.moments import NO_TIME, NO_ZONE, SEVERAL_ZONES, Floats, Times
from foldwise.runtime.numerals import OTHER_MARK, read_clock, read_numbers, read_truths
from foldwise.runtime.units import factor, read_converted, signs_in

ColumnType = Literal["number", "category", "boolean", "datetime", "text", "identifier", "empty"]
ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
# What pandas would read as a number, short of whole numbers that a float cannot tell apart.
_NUMBER_LIKE = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
_LONG_WHOLE = re.compile(r"\d{16,}")
# In a column that was never negative, these mean "no value" even if training met none of them.
USUAL_MARKERS = (-99.0, -999.0, -9999.0, -99999.0)
# Up to this many rows, Python's own lists are quicker than arrays.
FEW_ROWS = 32
_PLAIN_DTYPES = (np.dtype(float), np.dtype(np.int64), np.dtype(bool), np.dtype(object), STR)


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
    # The fields below are absent from format 1, and their defaults read cells as it did.
    # Whether 31.6k, or 500 g in a column of kg, is converted.
    converts: bool = False
    # The currency or percent sign that the cells had, or "" for none. None checks nothing.
    sign: str | None = None
    # Whether 45% is 0.45, as in a workbook's percent cells.
    fractions: bool = False
    # Whether any cell had a thousands separator.
    grouped: bool = False
    never_negative: bool = False
    # The smallest and largest size of the numbers but zero, or the first and last year of dates.
    span: list[float] | None = None
    # The offset or time zone of times that are written without one, NO_ZONE or SEVERAL_ZONES.
    zone: str | None = None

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
            "in hours": self.clock,
            f"times at {self.zone}": self.zone not in (None, NO_ZONE, SEVERAL_ZONES),
            ORDER_NAMES.get(self.date_order or "", ""): self.date_order,
            f"codes of {self.width} digits": self.width,
            "case kept": self.keep_case,
            f"missing: {', '.join(self.missing)}": self.missing,
            f"not missing: {', '.join(self.literal)}": self.literal,
        }
        return "; ".join(phrase for phrase, applies in decisions.items() if applies)


def typed_rows(raw: Any, specs: Sequence[ColumnSpec]) -> pd.DataFrame:
    """The specs' columns of new rows, typed. Every way to predict comes through here.

    `raw` is a pandas, Polars or Arrow table, or a dict of lists, which is quickest for a few rows.
    Raises `MissingColumns`, or `UnclearCells` where the meaning of a cell is not certain.
    """
    cells, index = sorted_cells(raw, specs)
    return pd.DataFrame(typed_columns(cells, adapted_specs(cells, specs)), index, copy=False)


def sorted_cells(raw: Any, specs: Sequence[ColumnSpec]) -> tuple[dict[str, Cells], pd.Index]:
    """The cells of each spec's column, and the index of the rows."""
    if isinstance(raw, Mapping):
        names, columns = list(raw), list(raw.values())
        index = pd.RangeIndex(len(columns[0]) if columns else 0)
    else:
        raw = as_frame(raw)
        names, index = raw.columns.tolist(), raw.index
        # Picking a column out of a frame costs more than typing one cell of it.
        few = len(raw) <= FEW_ROWS and raw.shape[1] <= 10 * len(specs)
        columns = raw.to_numpy(object).T.tolist() if few and _has_plain_dtypes(raw) else []
    places = find_columns(names, specs)
    if absent := [spec.name for spec in specs if spec.name not in places]:
        raise MissingColumns(absent)
    pick = columns.__getitem__ if columns else lambda place: raw.iloc[:, place]
    return {name: Cells(pick(place)) for name, place in places.items()}, index


def _has_plain_dtypes(frame: pd.DataFrame) -> bool:
    """Whether the cells lose nothing as Python objects, as a float32 would lose its short form."""
    return all(dtype in _PLAIN_DTYPES for dtype in set(frame.dtypes.tolist()))


def typed_columns(cells: Mapping[str, Cells], specs: Sequence[ColumnSpec]) -> dict[str, Any]:
    return {spec.name: typed_cells(cells[spec.name], spec) for spec in specs}


def adapted_specs(
    cells: Mapping[str, Cells], specs: Sequence[ColumnSpec], decimal: str | None = None
) -> list[ColumnSpec]:
    """The stored specs, changed where new cells prove that they are written in another way.

    `decimal` is the user's choice for cells that could be read both ways.
    """
    numbers = [spec for spec in specs if spec.kept().type == "number" and not spec.clock]
    texts = {s.name: (text, s) for s in numbers if (text := cells[s.name].text) is not None}
    marks = {}
    # Points alone, as in training, leave nothing to settle.
    if decimal or any(s.decimal != "." or _may_hold_comma(text) for text, s in texts.values()):
        marks = {name: decimal_convention(text, s.unit) for name, (text, s) in texts.items()}
    # Where every column had one mark and now shows the other, the file was saved anew.
    resaved = agreed(marks.values()) if len({spec.decimal for spec in numbers}) == 1 else None
    orders = {
        spec.name: order_convention(text)
        for spec in specs
        if spec.type == "datetime" and (text := cells[spec.name].text) is not None
    }
    adapted = []
    for spec in specs:
        column = cells[spec.name]
        with unclear_in(spec.name):
            if (found := marks.get(spec.name)) and (found.doubtful or found.proven):
                mark = (
                    found.proven
                    or decimal
                    or resaved
                    or _doubtful_mark(column, spec, found.doubtful)
                )
                spec = spec if mark == spec.decimal else replace(spec, decimal=mark)
            if found := orders.get(spec.name):
                order = found.proven or spec.date_order or found.likely or agreed(orders.values())
                spec = replace(spec, date_order=order)
            if spec.type == "number" and spec.sign is not None:
                spec = _with_scale(column, spec)
            elif spec.type == "datetime" and spec.zone in (NO_ZONE, SEVERAL_ZONES):
                meanings.refuse_other_zones(column.dates(spec.date_order, spec.span), spec.zone)
        adapted.append(spec)
    return adapted


def _may_hold_comma(text: pa.Array) -> bool:
    letters = bytes_of(text).tobytes()
    return b"," in letters or not letters.isascii()


def _doubtful_mark(cells: Cells, spec: ColumnSpec, cell: str | None) -> str:
    """The stored mark, unless the cells have a separator that no training cell had."""
    if spec.span is None or spec.grouped or OTHER_MARK[spec.decimal] not in (cell or ""):
        return spec.decimal
    return meanings.mark_by_size(cells.text, spec.unit, spec.span)


def _with_scale(cells: Cells, spec: ColumnSpec) -> ColumnSpec:
    """Settle whether the cells are percentages, fractions or durations, or refuse them."""
    if spec.clock:
        counts = _merged(cells.numbers, cells.plain)
        if counts is None or spec.span is None:
            return spec
        return replace(spec, unit="ms") if meanings.counts_milliseconds(counts, spec.span) else spec
    meanings.refuse_durations(cells, spec.unit)
    signs: set[str] = set()
    if cells.text is not None and cells.plain is None:
        signs = signs_in(without_markers(cells.text), spec.unit)
        meanings.refuse_other_signs(signs, spec.unit, spec.sign or "")
    if spec.sign == "%" or spec.fractions:
        is_bare = ~meanings.has_percent_sign(cells.text) if signs else np.ones(len(cells), bool)
        if is_bare.any():
            refuse = meanings.refuse_points if spec.fractions else meanings.refuse_fractions
            refuse(_numbers(cells, spec)[is_bare], spec.span)
    elif "%" in signs and spec.span and not spec.fractions:
        fractions = meanings.percentages_are_fractions(cells.text, spec.decimal, spec.span)
        return replace(spec, fractions=fractions)
    return spec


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


def typed_cells(cells: Column | Cells, spec: ColumnSpec) -> Any:
    """One column's values: float64 with NaN, datetime64[us] with NaT, or pandas `str`.

    The cells are read just as `spec` says; `typed_rows` first checks that they can be.
    """
    if spec.type == "empty":
        return np.full(len(cells), np.nan)
    given = cells.given if isinstance(cells, Cells) else cells
    if spec.type == "boolean":
        return read_truths(_declared_blank(column_text(given), spec))
    if spec.type not in ("number", "datetime") and spec.otherwise != "number":
        if _are_levels(given, spec):
            return as_str(pa.array(given, TEXT))
        return as_str(_labels(tidy(column_text(given)), spec))
    cells = cells if isinstance(cells, Cells) else Cells(cells)
    if spec.type == "number":
        return _numbers(cells, spec)
    if spec.type == "datetime":
        return _dates(cells, spec)
    # An identifier goes through its value, so that 1234, 1234.0 and 1,234 are one.
    text = tidy(column_text(given, spec.decimal))
    text = pc.coalesce(float_text(pa.array(_numbers(cells, spec))), text)
    return as_str(_labels(text, spec))


def _are_levels(cells: Column, spec: ColumnSpec) -> bool:
    """Whether a few cells are spelled as the levels are, and so need no reading."""
    is_short = isinstance(cells, list) and len(cells) <= FEW_ROWS and not spec.missing
    return is_short and all(type(cell) is str and cell in spec.levels for cell in cells)


def _numbers(cells: Cells, spec: ColumnSpec) -> Floats:
    takes_plain = (spec.converts if spec.clock else spec.decimal == ".") and cells.plain is not None
    numbers = _merged(cells.numbers, cells.plain if takes_plain else None)
    if numbers is not None and spec.clock and spec.unit == "ms":
        numbers = numbers / meanings.MILLISECONDS_AN_HOUR
    if cells.text is not None and not takes_plain:
        numbers = _merged(numbers, _written_numbers(cells.text, spec))
    if cells.hours is not None:
        hours = cells.hours if spec.clock else cells.hours * (factor("h", spec.unit) or 1)
        numbers = _merged(numbers, hours)
    if numbers is None:
        return np.full(len(cells), np.nan)
    numbers = numbers + 0.0  # a copy, in which -0.0 is 0.0
    numbers[np.isinf(numbers)] = np.nan
    if spec.missing:
        numbers[np.isin(numbers, _marker_values(tuple(spec.missing), spec.decimal))] = np.nan
    if spec.never_negative and (numbers < 0).any():
        numbers[np.isin(numbers, USUAL_MARKERS)] = np.nan
    return numbers


def _written_numbers(text: pa.Array, spec: ColumnSpec) -> Floats:
    text = _declared_blank(text, spec)
    if spec.clock:
        return read_clock(text)
    numbers = np.array(read_numbers(text, spec.decimal, spec.unit))
    if spec.converts and len(left := np.flatnonzero(np.isnan(numbers))):
        left = left[as_mask(without_markers(text.take(left)).is_valid())]
        numbers[left] = read_converted(text.take(left), spec.decimal, spec.unit)
    if spec.fractions:
        numbers[meanings.has_percent_sign(text)] /= 100
    return numbers


def _merged(first: Floats | None, second: Floats | None) -> Floats | None:
    if first is None or second is None:
        return second if first is None else first
    return np.where(np.isnan(first), second, first)


@lru_cache(maxsize=256)
def _marker_values(markers: tuple[str, ...], decimal: str) -> Floats:
    return read_numbers(pa.array(markers, TEXT), decimal)


def _dates(cells: Cells, spec: ColumnSpec) -> Times:
    with unclear_in(spec.name):
        moments = cells.dates(spec.date_order, spec.span)
    times = moments.in_utc(spec.zone)
    if spec.missing:
        markers = Cells(list(spec.missing)).dates(spec.date_order or "ymd", None).times
        is_marker = np.isin(moments.times, markers)
        is_marker |= among(tidy(column_text(cells.given)), spec.missing)
        times = np.where(is_marker, NO_TIME, times)
    return times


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

    def level(cell: str) -> str | None:
        cell = visible(cell).strip()
        return None if cell in blank else spell(cell)

    return map_distinct(text, level, TEXT)


@lru_cache(maxsize=4096)
def _speller(levels: tuple[str, ...], keep_case: bool) -> Callable[[str], str]:
    """From a cell to the level that it is a spelling of, where there is exactly one."""
    key: Callable[[str], str] = visible if keep_case else label_key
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
