"""Typed rows as plain arrays, made once and shared by every encoder and fold."""

import re
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from foldwise.runtime.cells import ColumnSpec

# Japanese and Chinese are written without spaces, so their words are pairs of characters.
WORD = re.compile(r"(?=([\u3040-\u9fff]{2}))|([^\W\u3040-\u9fff]+)")
LONGEST_TEXT = 500
MOST_PAIRED_DATES = 4
SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Levels:
    """A column as positions among its distinct values. The last value, "", is the blank.

    For a text column, `words` says which words of `vocabulary` each value holds.
    """

    codes: NDArray[Any]
    values: NDArray[Any]
    hashes: NDArray[np.uint64]
    words: Any = None
    vocabulary: dict[str, int] | None = None


@dataclass(frozen=True)
class Columnar:
    """`numbers` holds the numbers, booleans and parts of dates, NaN where blank."""

    numbers: NDArray[np.float64]
    names: list[str]
    sources: list[str]
    levels: dict[str, Levels]

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Any) -> Self:
        levels = {name: replace(of, codes=of.codes[rows]) for name, of in self.levels.items()}
        return replace(self, numbers=self.numbers[rows], levels=levels)


def columnar(typed: pd.DataFrame, columns: list[ColumnSpec]) -> Columnar:
    numbers: list[tuple[str, str, NDArray[Any]]] = []
    levels = {}
    for spec in columns:
        name, cells = spec.name, typed[spec.name]
        if spec.type == "datetime":
            numbers += [(name, f"{name} ({p})", v) for p, v in _date_parts(cells).items()]
        elif spec.type in ("number", "boolean", "empty"):
            numbers.append((name, name, cells.to_numpy()))
        else:
            if spec.literal:
                # Most readers, pandas among them, cannot tell "None" or "NA" from a blank.
                cells = cells.mask(cells.isin(spec.literal))
            levels[name] = of = _levels(cells, with_words=spec.type == "text")
            if spec.type == "text":
                lengths = np.array([len(value) for value in of.values])
                numbers.append((name, f"{name} (length)", lengths[of.codes]))
    # A model would need huge opposite weights to work out a duration for itself.
    dates = [entry for entry in numbers if entry[1] == f"{entry[0]} (days)"][:MOST_PAIRED_DATES]
    for (first, _, start), (second, _, end) in combinations(dates, 2):
        numbers.append((second, f"{second} (days after {first})", end - start))
    matrix = np.empty((len(typed), len(numbers)))
    for position, (_, _, values) in enumerate(numbers):
        matrix[:, position] = values
    return Columnar(matrix, [n[1] for n in numbers], [n[0] for n in numbers], levels)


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
    return {part: np.where(blank, np.nan, values) for part, values in parts.items()}


def _levels(cells: pd.Series, with_words: bool) -> Levels:
    codes, distinct = cells.array.factorize()
    values = np.append(np.asarray(distinct, dtype=object), "")
    codes = np.where(codes < 0, len(distinct), codes).astype(np.int32)
    hashes = pd.util.hash_array(values, categorize=False)
    if not with_words:
        return Levels(codes, values, hashes)
    vocabulary: dict[str, int] = {}
    found, ends = [], [0]
    for value in values:
        words = dict.fromkeys(a or b for a, b in WORD.findall(value[:LONGEST_TEXT].casefold()))
        found += [vocabulary.setdefault(word, len(vocabulary)) for word in words]
        ends.append(len(found))
    # The last column is empty: it stands for any word that these rows lack.
    shape = (len(values), len(vocabulary) + 1)
    holds = csr_array((np.ones(len(found), np.float32), np.array(found, np.int64), ends), shape)
    return Levels(codes, values, hashes, holds, vocabulary)
