"""Candidates for the order of the rows: their dates, and their places in the file."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.reading.identifiers import name_words
from foldwise.steps.data.dependence.sample import Sampler
from foldwise.steps.data.numbers import as_numbers
from foldwise.steps.data.splitters.runs import counts_runs

FEWEST_TIMES, MOST_BLANK = 5, 0.02
PERIOD_WORDS = {"year", "yr", "quarter", "month", "week", "day", "date", "period", "timestamp"}
PERIOD_NAMES = {"t", "time", "step", "年", "年度", "年月"}
# These dates describe a row, and do not say when it arose.
BIRTH_WORDS = {"birth", "birthday", "birthdate", "born", "dob", "built", "生年月日"}
MOST_ROWS = 50_000


def time_columns(table: pd.DataFrame) -> list[str]:
    """Dates, and periods that the file follows. Those in order come first, then the earliest."""
    found = {}
    candidates = [str(name) for name, dtype in table.dtypes.items() if _is_time(str(name), dtype)]
    for name in candidates:
        cells = table[name]
        is_period = cells.dtype.kind == "f"
        if cells.isna().mean() > MOST_BLANK or cells.nunique() < FEWEST_TIMES:
            continue
        times = as_numbers(cells)
        in_order = one_way_share(times) > (0.99 if is_period else 0.7)
        # A period that starts again is a part of the calendar, if other columns have the rest.
        in_order |= len(candidates) == 1 and counts_runs(times)
        if in_order or not is_period:
            found[name] = (is_period, not in_order, np.nanmedian(times), name)
    return sorted(found, key=found.__getitem__)


def _is_time(name: str, dtype: np.dtype[Any]) -> bool:
    words = set(name_words(name))
    is_period = bool(words & PERIOD_WORDS) or name.casefold() in PERIOD_NAMES
    return (dtype.kind == "M" or (dtype.kind == "f" and is_period)) and not words & BIRTH_WORDS


def follows_file_order(sampler: Sampler) -> bool:
    """Whether neighbouring rows have alike targets, and not because the file is sorted by it."""
    rows = sampler.distinct[:MOST_ROWS]
    y, Y = sampler.rows.y[rows], sampler.Y(rows)
    if (Y[1:] * Y[:-1]).sum(axis=1).mean() < max(0.1, 4 / len(rows) ** 0.5):
        return False
    if sampler.target.classes:
        return bool((y[1:] != y[:-1]).sum() >= 3 * len(sampler.target.classes))
    return one_way_share(y) < 0.9


def one_way_share(values: Array) -> float:
    """Of the steps from row to row that change the value, the share that go the commoner way."""
    steps = np.diff(values)
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    return float(max(rises, falls) / max(rises + falls, 1))
