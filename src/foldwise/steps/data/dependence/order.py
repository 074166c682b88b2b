"""Candidates for the order of the rows: their dates, and their places in the file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.reading.identifiers import name_words
from foldwise.steps.data.dependence.sample import Sampler
from foldwise.steps.data.numbers import as_numbers, some_columns
from foldwise.steps.data.series import IDENTIFIED, find_series
from foldwise.steps.data.splitters.blocks import places_of
from foldwise.steps.data.splitters.runs import counts_runs

FEWEST_DATES, FEWEST_PERIODS, MANY_PERIODS, MOST_BLANK = 4, 5, 20, 0.02
PERIOD_WORDS = {
    *("year", "yr", "quarter", "qtr", "month", "week", "wk", "day", "date", "period", "timestamp")
}
PERIOD_NAMES = {"t", "time", "step", "timestep", "年", "年度", "年月", "週"}
# These dates describe a row, and do not say when it arose.
BIRTH_WORDS = {
    *("birth", "birthday", "birthdate", "born", "dob", "built", "founded", "hire", "hired"),
    *("expiry", "expiration", "生年月日"),
}
MOST_ROWS, GLANCE_ROWS, MOST_ORDERS = 50_000, 2_000, 3


def time_columns(table: pd.DataFrame) -> list[str]:
    """Dates, and numbered periods that order the rows: first those in order, then the earliest."""
    found = {}
    candidates = [str(name) for name, dtype in table.dtypes.items() if _is_time(str(name), dtype)]
    for name in candidates:
        cells = table[name]
        is_period = cells.dtype.kind == "f"
        fewest = FEWEST_PERIODS if is_period else FEWEST_DATES
        if cells.isna().mean() > MOST_BLANK or cells.nunique() < fewest:
            continue
        times = as_numbers(cells)
        in_order = one_way_share(times) > (0.99 if is_period else 0.7)
        # A period that starts again is a part of the calendar, if other columns have the rest.
        in_order |= len(candidates) == 1 and counts_runs(times)
        if in_order or not is_period or _indexes_series(table, name):
            found[name] = (is_period, not in_order, np.nanmedian(times), name)
    return sorted(found, key=found.__getitem__)


def _is_time(name: str, dtype: np.dtype[Any]) -> bool:
    words = set(name_words(name))
    is_period = bool(words & PERIOD_WORDS) or name.casefold() in PERIOD_NAMES
    return (dtype.kind == "M" or (dtype.kind == "f" and is_period)) and not words & BIRTH_WORDS


def _indexes_series(table: pd.DataFrame, name: str) -> bool:
    """Whether many even steps have a row each, or one of each series. A car's year has not."""
    steps = np.unique(table[name].dropna())
    if len(steps) < MANY_PERIODS or not _are_even(steps):
        return False
    return len(steps) >= IDENTIFIED * len(table) or bool(find_series(table, name, filled=0.8))


def _are_even(ordered: Array) -> bool:
    gaps = np.diff(ordered)
    return bool(np.isclose(gaps, np.median(gaps), rtol=0.1, atol=0).mean() >= 0.8)


def telling_orders(sampler: Sampler) -> Iterator[tuple[tuple[str, ...], Array]]:
    """Orders in which neighbours have alike targets, each with the rows' places in it.

    One is the file's own, which no column names. A serial number keeps it in a shuffled file.
    """
    table = sampler.rows.table
    serials = [name for name in some_columns(table, list(table)) if _is_serial(sampler, name)]
    for by in [(), *((name,) for name in serials[:MOST_ORDERS])]:
        places = places_of(table, by)
        rows = sampler.distinct[np.argsort(places[sampler.distinct], kind="stable")[:MOST_ROWS]]
        if _neighbours_are_alike(sampler, rows):
            yield by, places


def _is_serial(sampler: Sampler, name: str) -> bool:
    cells = sampler.rows.table[name]
    glance = cells.iloc[:GLANCE_ROWS]
    if cells.dtype.kind == "M" or glance.nunique() < IDENTIFIED * len(glance):
        return False
    if cells.dtype.kind == "f":
        return _are_even(np.unique(cells))
    return len(cells) <= MOST_ROWS and name not in sampler.features


def _neighbours_are_alike(sampler: Sampler, rows: Array) -> bool:
    """It does not count where the rows are merely sorted by the target."""
    y, Y = sampler.rows.y[rows], sampler.Y(rows)
    if (Y[1:] * Y[:-1]).sum(axis=1).mean() < max(0.1, 4 / len(rows) ** 0.5):
        return False
    if sampler.target.classes:
        return bool((y[1:] != y[:-1]).sum() >= 3 * len(sampler.target.classes))
    return one_way_share(y) < 0.9


def one_way_share(values: Array) -> float:
    """Of the steps from row to row that change the value, the share that go the commoner way."""
    steps = np.diff(values)
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return max(rises, falls) / max(rises + falls, 1)
