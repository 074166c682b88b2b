"""Which columns tell the series of a dated table apart."""

from itertools import combinations

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.reading.identifiers import name_words

MOST_COLUMNS, MOST_CANDIDATES = 3, 8
MOST_ROWS = 50_000
# Of the rows, this share must be alone at their series and time.
IDENTIFIED = 0.95
# Of all pairs of a series and a time, this share must occur; chance pairs are sparser.
FILLED = 0.3
ENTITY_WORDS = {
    *("id", "uuid", "guid", "uid", "key", "nr", "no", "patient", "subject", "participant"),
    *("person", "customer", "client", "user", "member", "account", "session", "device", "group"),
}


def joint_codes(table: pd.DataFrame, names: list[str] | tuple[str, ...]) -> Array:
    """A code from 0 for each combination of the columns' values, blanks included."""
    codes = np.zeros(len(table), dtype=np.int64)
    for name in names:
        own, values = pd.factorize(table[name], use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + own)[0] if codes.any() else own
    return codes


def is_discrete(cells: pd.Series) -> bool:
    """Whether the column holds labels or whole numbers."""
    if cells.dtype.kind == "f":
        return not (cells.to_numpy()[:MOST_ROWS] % 1 > 0).any()
    return bool(cells.dtype.kind != "M")


def is_named_like_entity(name: str) -> bool:
    words = name_words(name)
    return (bool(words) and words[-1] in ENTITY_WORDS) or name.endswith(("ID", "番号", "コード"))


def find_series(table: pd.DataFrame, time: str, filled: float = FILLED) -> list[str]:
    """The fewest columns that identify a row together with `time`; none if there are none."""
    if len(table) > MOST_ROWS:
        newest = table[time].drop_duplicates().nlargest(4).min()
        table = table[table[time] >= min(newest, table[time].nlargest(MOST_ROWS).min())]
    times = joint_codes(table, [time])
    periods = int(times.max()) + 1
    if (by_time := periods / len(table)) >= IDENTIFIED:
        return []
    codes = {n: joint_codes(table, [n]) for n in table if n != time and is_discrete(table[n])}
    frame = pd.DataFrame(codes)

    def fit(names: tuple[str, ...]) -> tuple[float, float]:
        """The shares of rows that are identified, and of the grid of series that is filled."""
        series = joint_codes(frame, names)
        cells = len(pd.unique(series * periods + times))
        return cells / len(table), cells / (periods * (int(series.max()) + 1))

    fits = {name: fit((name,)) for name in codes}
    useful = [n for n, (rows, grid) in fits.items() if grid >= filled and rows > by_time]
    useful = sorted(useful, key=lambda n: (-round(fits[n][1], 1), -fits[n][0], n))[:MOST_CANDIDATES]
    for size in range(1, MOST_COLUMNS + 1):
        tried = {names: fit(names) for names in combinations(useful, size)}
        found = [n for n, (rows, grid) in tried.items() if rows >= IDENTIFIED and grid >= filled]
        if found:
            best = max(found, key=lambda names: (tried[names], is_named_like_entity(names[0])))
            return [name for name in codes if name in best]
    return []
