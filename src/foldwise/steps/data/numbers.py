"""Columns of any type as numbers, for measuring how alike rows are."""

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array

MOST_COLUMNS = 40


def as_numbers(cells: pd.Series) -> Array:
    """Values, days for dates, or codes in the order of the labels; NaN where blank."""
    if cells.dtype.kind == "M":
        return np.asarray((cells - pd.Timestamp(0)) / pd.Timedelta(days=1), dtype=float)
    if cells.dtype.kind == "f":
        return np.asarray(cells)
    codes = pd.factorize(cells, sort=True)[0]
    return np.asarray(np.where(codes < 0, np.nan, codes))


def some_columns(table: pd.DataFrame, names: list[str], most: int = MOST_COLUMNS) -> list[str]:
    """At most `most` of the columns, labels first, and the same whatever their order."""
    labels = sorted(name for name in names if table[name].dtype.kind != "f")[: most // 2]
    others = sorted(set(names) - set(labels))
    places = np.linspace(0, len(others) - 1, min(len(others), most - len(labels)))
    return labels + [others[round(place)] for place in places]


def standard_ranks(values: Array) -> Array:
    """Each column's ranks with a mean of 0 and a variance of 1, blanks lowest; 0 if constant."""
    ranks = pd.DataFrame(values).rank(na_option="top").to_numpy()
    return np.asarray((ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-9))
