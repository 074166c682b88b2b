"""Numbers such as -999 that stand for a missing value."""

import re
from collections import defaultdict

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.core.shell import command
from foldwise.runtime.cell_text import cell_text

# -99, -999.9, -998, -7777 and the like, which nothing but a marker would be.
_UNMISTAKABLE = re.compile(r"-(?:99+(?:\.9+)?|9\.99+|99+[0-8]|77+7|88+8)")
# Refused, not known, not asked.
_SURVEY_CODES = {-9, -8, -7}
MOST_MARKERS = 3
# A value is far from the others if it lies this many times their range outside it.
FAR = 5


def negative_markers(columns: dict[str, Array]) -> dict[str, list[float]]:
    """The markers of each column that has no other negative value.

    An unmistakable one, or one that the table is known to use, also counts far below a column's
    own negative values.
    """
    negatives = {name: numbers[numbers < 0] for name, numbers in columns.items()}
    markers = {}
    for name, below in negatives.items():
        is_some = 0 < len(below) < np.isfinite(columns[name]).sum() - 1
        if is_some and len(np.unique(below[: 100 * MOST_MARKERS])) <= MOST_MARKERS:
            values = np.unique(below).tolist()
            if _are_markers(values, columns[name]):
                markers[name] = values
    known = {value for values in markers.values() for value in values}
    for name, below in negatives.items():
        if name in markers or not len(below):
            continue
        lowest, numbers = float(below.min()), columns[name]
        if lowest in known:
            is_marker = _gap(lowest, numbers) > 1 or bool((below == lowest).all())
        else:
            is_marker = _is_unmistakable(lowest) and _recurs(lowest, numbers)
            is_marker = is_marker and _gap(lowest, numbers) > FAR
        if is_marker:
            markers[name] = [lowest]
    return markers


def _are_markers(values: list[float], numbers: Array) -> bool:
    """Whether the only negative values of a column are all markers."""
    if all(map(_is_unmistakable, values)):
        return True
    if not _recurs(lowest := values[0], numbers):
        return False
    if values[1:]:
        return lowest == -9 and set(values) <= _SURVEY_CODES
    return lowest == -9 or lowest % 100 == 0 or (lowest < -9 and _gap(lowest, numbers) > FAR)


def marker_findings(markers: dict[str, list[float]]) -> list[Finding]:
    return [
        Finding(
            "missing_marker",
            "warning",
            f"{value} is read as missing in {listed(names)}, as it lies far from any other value. "
            f"If it is real, add {command('--not-missing', value)}, or "
            f"{command('--not-missing', f'{names[0]}={value}')} for one column.",
            names,
        )
        for value, names in _by_value(markers)
    ]


def suspected_markers(columns: dict[str, Array]) -> list[Finding]:
    """One finding for each value, such as 9999, that recurs far outside the rest of a column."""
    suspects = {}
    for name, numbers in columns.items():
        filled = numbers[~np.isnan(numbers)]
        extremes = {filled.min(), filled.max()} if len(filled) else ()
        suspects[name] = [value for value in extremes if _is_suspect(value, filled)]
    return [
        Finding(
            "suspected_missing_marker",
            "warning",
            f"{value} recurs far outside the other values of {listed(names)}. If it means "
            f"'no value', add {command('--missing', value)}, or "
            f"{command('--missing', f'{names[0]}={value}')} for one column.",
            names,
        )
        for value, names in _by_value(suspects)
    ]


def _by_value(markers: dict[str, list[float]]) -> list[tuple[str, list[str]]]:
    names = defaultdict(list)
    for name, values in markers.items():
        for value in values:
            names[str(cell_text(value))].append(name)
    return sorted(names.items())


def _is_unmistakable(value: float) -> bool:
    return bool(_UNMISTAKABLE.fullmatch(str(cell_text(value))))


def _recurs(value: float, numbers: Array) -> bool:
    return bool((numbers == value).sum() >= max(3, len(numbers) / 1000))


def _gap(value: float, numbers: Array) -> float:
    """How far a value lies outside the others, in multiples of their range."""
    rest = numbers[(numbers != value) & ~np.isnan(numbers)]
    if len(np.unique(rest[:10_000])) < 3:
        return 0
    low, high = float(rest.min()), float(rest.max())
    return max(low - value, value - high) / (high - low)


def _is_suspect(value: float, numbers: Array) -> bool:
    if abs(value) < 9 or not _recurs(value, numbers):
        return False
    nines = set(str(cell_text(abs(value))).replace(".", "")) == {"9"} and abs(value) > 9
    return _gap(value, numbers) > (1 if nines or (value < 0 and value % 100 == 0) else 10)
