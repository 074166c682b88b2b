"""Typed rows as plain arrays, made once and shared by every encoder and fold."""

from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, field, replace
from itertools import combinations
from threading import Lock
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.runtime.cells import ColumnSpec

FEW_ROWS = 32
MOST_CACHED_BYTES = 200_000_000
MOST_PAIRED_DATES = 4
SECONDS_A_DAY = 86_400
DAYS_A_CYCLE = {"month": 365, "day of month": 31, "weekday": 7, "hour": 1}


class Cache:
    """Work that several encoders need, done by the first thread to ask. It is never pickled.

    Of the results that are arrays, or tuples with arrays, the oldest go as they outgrow the bound.
    """

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._sizes: dict[Hashable, int] = {}
        self._locks: dict[Hashable, Lock] = {}
        self._writing = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, ()

    def get[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._locks.setdefault(key, Lock()):
            value: T | None = self._values.get(key)
            if value is None:
                self._keep(key, value := compute())
            return value

    def _keep(self, key: Hashable, value: Any) -> None:
        parts = value if isinstance(value, tuple) else [value]
        with self._writing:
            self._values[key] = value
            if size := sum(getattr(part, "nbytes", 0) for part in parts):
                self._sizes[key] = size
            while sum(self._sizes.values()) > max(MOST_CACHED_BYTES, size):
                oldest = next(iter(self._sizes))
                del self._sizes[oldest], self._values[oldest]


@dataclass(frozen=True)
class Columnar:
    """`numbers` holds the numbers, booleans and parts of dates, NaN where blank.

    The categories and texts, `labelled`, are `codes`: positions among the distinct `values` of
    them all. Column j's values begin at `starts[j]` and end with "", the blank. `keys` are hashes
    of column and value. Only `numbers` and `codes` have a row for each row.
    """

    numbers: NDArray[np.float64]
    names: list[str]
    sources: list[tuple[str, ...]]
    labelled: list[str]
    codes: NDArray[np.int32]
    starts: list[int]
    values: NDArray[Any]
    keys: NDArray[np.uint64]
    cache: Cache = field(default_factory=Cache)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Any) -> Self:
        return replace(self, numbers=self.numbers[rows], codes=self.codes[rows])

    def cells(self, name: str) -> NDArray[Any]:
        """A column as numbers, a date as days, or a labelled column as its text."""
        if name in self.labelled:
            return np.asarray(self.values[self.codes[:, self.labelled.index(name)]])
        return self.numbers[:, self.sources.index((name,))]

    def unwrapped_date_parts(self) -> set[str]:
        """The names of the parts of dates whose cycle is longer than these rows last."""
        found = set()
        for name, (date, *_), days in zip(self.names, self.sources, self.numbers.T, strict=True):
            if name == f"{date} (days)":
                span = np.fmax.reduce(days) - np.fmin.reduce(days)
                found |= {f"{date} ({p})" for p, cycle in DAYS_A_CYCLE.items() if span <= cycle}
        return found

    def blanking(self, names: Collection[str]) -> Self:
        """The rows with these columns blank, so that nothing is learned from them."""
        if not names:
            return self
        of_numbers = [any(name in names for name in sources) for sources in self.sources]
        blanks = np.array(self.starts[1:], dtype=np.int32) - 1
        codes = np.where([name in names for name in self.labelled], blanks, self.codes)
        return replace(self, numbers=np.where(of_numbers, np.nan, self.numbers), codes=codes)

    def levels(self, column: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """One column's values, and each row's position among them."""
        start, end = self.starts[column : column + 2]
        return self.values[start:end], self.codes[:, column] - start

    def counted(self, column: int, weight: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The codes that occur in a column, in an order that rows cannot change, and how often."""
        counts = np.bincount(self.levels(column)[1], weight)
        seen = np.flatnonzero(counts)
        seen = seen[level_keys(self.keys[seen + self.starts[column]], column).argsort()]
        return seen + self.starts[column], counts[seen]

    def renumbered(self, column: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """The codes that occur in a column, and each row's position among them."""
        positions, seen = pd.factorize(self.codes[:, column])
        return seen, positions

    def sources_of(self, cells: Iterable[int]) -> tuple[str, ...]:
        """The columns behind `cells`: positions among the numbers, then the labelled columns."""
        count = len(self.names)
        each = (self.sources[j] if j < count else [self.labelled[j - count]] for j in cells)
        return tuple(dict.fromkeys(name for names in each for name in names))

    def cell_keys(self, cells: NDArray[Any]) -> NDArray[np.uint64]:
        """(rows, cells): hashes that can be summed to a hash of several. `cells` are sorted."""
        numbers = cells[cells < len(self.names)]
        # NaN has many bit patterns, and zero has two.
        bits = (np.fmin(self.numbers[:, numbers], np.inf) + 0.0).view(np.uint64)
        labels = self.keys[self.codes[:, cells[len(numbers) :] - len(self.names)]]
        keys = np.concatenate([bits, labels], axis=1) + (cells.astype(np.uint64) << np.uint64(20))
        return np.asarray(pd.util.hash_array(keys.ravel())).reshape(keys.shape)

    def positions(self, known: NDArray[np.uint64], columns: list[int]) -> NDArray[Any]:
        """(rows, columns): where each cell's key is among the sorted `known` ones, or -1."""
        codes = self.codes[:, columns]
        if codes.size <= len(self.keys):
            return find(known, self.keys[codes])
        return np.asarray(find(known, self.keys)[codes])


def find(known: NDArray[Any], keys: NDArray[Any]) -> NDArray[Any]:
    """Each key's position among the sorted `known` ones, or -1."""
    if not len(known):
        return np.full(keys.shape, -1)
    nearest = known.searchsorted(keys)
    return np.asarray(np.where(known.take(nearest, mode="clip") == keys, nearest, -1))


def level_keys(hashes: NDArray[np.uint64], column: Any) -> NDArray[np.uint64]:
    """Hashes of values, made to differ between columns. Applied twice, it undoes itself."""
    return hashes ^ np.asarray(column, dtype=np.uint64)


def columnar(typed: pd.DataFrame, columns: list[ColumnSpec]) -> Columnar:
    numbers: list[tuple[str, tuple[str, ...], Any]] = []
    labelled, codes, starts = [], [], [0]
    values: list[Any] = []
    few = _few_rows(typed, columns)
    for spec in columns:
        name = spec.name
        if spec.type == "datetime":
            numbers += [(f"{name} ({p})", (name,), v) for p, v in _date_parts(typed[name]).items()]
        elif spec.type in ("number", "boolean", "empty"):
            numbers.append((name, (name,), few[name] if few else typed[name].to_numpy()))
        else:
            # Most readers, pandas among them, cannot tell "None" or "NA" from a blank.
            own, levels = _factorised(few[name] if few else typed[name], blanks=spec.literal)
            labelled.append(name)
            codes.append(own)
            values += levels
            starts.append(len(values))
            if spec.type == "text":
                numbers.append((f"{name} (length)", (name,), np.array([*map(len, levels)])[own]))
    # A model would need huge opposite weights to work out a duration for itself.
    dates = [(of[0], days) for name, of, days in numbers if name == f"{of[0]} (days)"]
    for (first, start), (second, end) in combinations(dates[:MOST_PAIRED_DATES], 2):
        numbers.append((f"{second} (days after {first})", (second, first), end - start))
    all_values = np.array(values, dtype=object)
    hashes = pd.util.hash_array(all_values, categorize=False)
    return Columnar(
        numbers=_side_by_side([n[2] for n in numbers], len(typed), np.float64),
        names=[n[0] for n in numbers],
        sources=[n[1] for n in numbers],
        labelled=labelled,
        codes=_side_by_side(codes, len(typed), np.int32) + np.array(starts[:-1], np.int32),
        starts=starts,
        values=all_values,
        keys=level_keys(hashes, np.repeat(np.arange(len(labelled)), np.diff(starts))),
    )


def _few_rows(typed: pd.DataFrame, columns: list[ColumnSpec]) -> dict[str, list[Any]]:
    """The columns as lists, where picking each out of the frame would cost more than its cells."""
    if len(typed) > FEW_ROWS or typed.shape[1] > 2 * len(columns):
        return {}
    return dict(zip(typed.columns.tolist(), typed.to_numpy(object).T.tolist(), strict=True))


def _factorised(cells: pd.Series | list[Any], blanks: list[str]) -> tuple[Any, list[str]]:
    """Each cell's position among the distinct values, of which the last is "", the blank."""
    if isinstance(cells, list):
        filled = (cell for cell in cells if isinstance(cell, str) and cell not in blanks)
        known = {cell: position for position, cell in enumerate(dict.fromkeys(filled))}
        return [known.get(cell, len(known)) for cell in cells], [*known, ""]
    codes, distinct = (cells.mask(cells.isin(blanks)) if blanks else cells).array.factorize()
    return codes % (len(distinct) + 1), [*np.asarray(distinct, dtype=object), ""]


def _side_by_side(columns: list[Any], rows: int, dtype: type) -> NDArray[Any]:
    matrix: NDArray[Any] = np.empty((rows, len(columns)), dtype)
    for position, column in enumerate(columns):
        matrix[:, position] = column
    return matrix


def _date_parts(cells: pd.Series) -> dict[str, NDArray[Any]]:
    moments = cells.to_numpy(dtype="datetime64[s]")
    blank = np.isnat(moments)
    days = np.where(blank, np.nan, moments.astype(np.int64) / SECONDS_A_DAY)
    months = moments.astype("datetime64[M]")
    parts = {
        "days": days,
        "month": months.astype(np.int64) % 12 + 1,
        "day of month": np.floor(days) - months.astype("datetime64[D]").astype(np.int64) + 1,
        # 1 January 1970 was a Thursday; Monday is 0.
        "weekday": (np.floor(days) + 3) % 7,
        "hour": moments.astype(np.int64) % SECONDS_A_DAY / 3600,
    }
    return dict(zip(parts, np.where(blank, np.nan, list(parts.values())), strict=True))
