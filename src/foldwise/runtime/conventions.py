"""What a column's cells show of their decimal mark and of their order of day and month."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.runtime.cell_text import as_mask, spread
from foldwise.runtime.dates import ORDERS, UNORDERED, day_number
from foldwise.runtime.numerals import OTHER_MARK, PATTERNS, bare
from foldwise.runtime.units import without_units

_UNORDERED_START = r"^\D*(?:\d\d?:[\d:]+,? )?(?P<day>\d\d?(?:[-/.]|\. )\d\d?(?:[-/.]|\. )\d{2,4})"
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_FRACTION = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))")
# New values are plausible up to this many times smaller or larger than the training values.
SPAN_MARGIN = 3


@dataclass(frozen=True)
class Convention:
    """The mark or order that a column's cells prove or suggest, and a cell that fits several."""

    proven: str | None = None
    likely: str | None = None
    doubtful: str | None = None
    possible: tuple[str, ...] = ()


def agreed(conventions: Iterable[Convention]) -> str | None:
    """What the columns prove, if none of them proves anything else."""
    proven = {each.proven for each in conventions if each.proven}
    return proven.pop() if len(proven) == 1 else None


def likelier(readings: list[NDArray[np.float64]], span: list[float]) -> int | None:
    """The one reading under which most cells have the size of the training values, `span`."""
    low, high = span[0] / SPAN_MARGIN, span[1] * SPAN_MARGIN
    fits = [int(((low <= np.abs(each)) & (np.abs(each) <= high)).sum()) for each in readings]
    return fits.index(max(fits)) if fits.count(max(fits)) == 1 else None


def decimal_convention(text: pa.Array, unit: str) -> Convention:
    first = text[:20].drop_null().to_pylist()
    if all(map(_PLAIN.fullmatch, first)) and sum(map(bool, map(_FRACTION.fullmatch, first))) > 2:
        return Convention(proven=".")
    found = _decimal_convention(digits_of(spread(text), unit))
    if found.doubtful and not found.proven and len(spread(text)) < len(text):
        return _decimal_convention(digits_of(text, unit))
    return found


def digits_of(text: pa.Array, unit: str) -> pa.Array:
    return without_units(bare(text, unit))


def read_both_ways(text: pa.Array) -> pa.Array:
    """The cells, such as 1,234, whose value depends on the decimal mark."""
    marked, point, comma = _marked(text)
    return marked.filter(pa.array(point & comma))


def _marked(text: pa.Array) -> tuple[pa.Array, NDArray[np.bool_], NDArray[np.bool_]]:
    """The cells with a mark, and which of them fit a decimal point and a decimal comma."""
    marked = text.filter(pc.or_(pc.match_substring(text, "."), pc.match_substring(text, ",")))
    if not len(marked):
        return marked, np.zeros(0, bool), np.zeros(0, bool)
    point, comma = (as_mask(pc.match_substring_regex(marked, PATTERNS[mark])) for mark in ".,")
    return marked, point, comma


def _decimal_convention(text: pa.Array) -> Convention:
    marked, point, comma = _marked(text)
    either = np.flatnonzero(point & comma)
    doubtful = marked[either[0]].as_py() if len(either) else None
    for_point, for_comma = int((point & ~comma).sum()), int((comma & ~point).sum())
    # One slip of the pen does not outweigh a column of cells such as 1,234.
    if for_point != for_comma and max(for_point, for_comma) >= len(either) / 50:
        return Convention("." if for_point > for_comma else ",", None, doubtful)
    if doubtful is None:
        return Convention()
    if any(sign in doubtful for sign in "($£¥₹円\\") and "," in doubtful:
        return Convention(None, ".", doubtful)
    # Beside 950, 1,234 is a thousand and more: a fraction would not always have three digits.
    hundreds = pc.match_substring_regex(text, r"^\D*[1-9]\d\d?\D*$").true_count
    grouped = hundreds >= max(len(text) / 20, 1)
    return Convention(None, OTHER_MARK[mark_in(doubtful)] if grouped else None, doubtful)


def mark_in(cell: str) -> str:
    return "," if "," in cell else "."


def order_convention(text: pa.Array) -> Convention:
    if len(text) == 1 and (text[0].as_py() or "")[:4].isdecimal():
        return Convention()  # a year comes first; a single row is spared the search below
    found = pc.extract_regex(bare(text), _UNORDERED_START).flatten()[0].drop_null().unique()
    days = list(filter(UNORDERED.fullmatch, (day.replace(" ", "") for day in found.to_pylist())))
    if not days:
        return Convention()
    readings = {order: [day_number(day, order) for day in days] for order in ORDERS}
    valid = {o: [day for day in each if day is not None] for o, each in readings.items()}
    most = max(map(len, valid.values()))
    possible = [order for order in ORDERS if len(valid[order]) == most]
    if not most:
        return Convention()
    if most < 0.9 * len(days) and valid["dmy"] and valid["mdy"]:
        # Some cells fit only one order and some only another.
        misfit = days[readings[possible[0]].index(None)]
        if any(day_number(misfit, order) is not None for order in ORDERS):
            return Convention(doubtful=misfit, possible=("dmy", "mdy"))
    if len(possible) == 1:
        return Convention(proven=possible[0])
    differing = (day for at, day in enumerate(days) if len({readings[o][at] for o in possible}) > 1)
    return Convention(
        None, _likely_order(days, valid, possible), next(differing, None), (*possible,)
    )


def _likely_order(days: list[str], valid: dict[str, list[int]], possible: list[str]) -> str | None:
    spans = {order: max(valid[order]) - min(valid[order]) for order in possible}
    if "ymd" in possible:
        # With year and day swapped, the days of a month would be spread over thirty years.
        if 3 * spans["ymd"] < min(span for order, span in spans.items() if order != "ymd"):
            return "ymd"
        possible = [order for order in possible if order != "ymd"]
    if len(possible) == 1:
        return possible[0]
    parts = [match.group(1, 3, 4) for match in map(UNORDERED.fullmatch, days) if match]
    first, second, years = ({int(part) for part in each} for each in zip(*parts, strict=True))
    # The first of each month, over several years, and not a few days of each January.
    if len(years) > 1 and len(days) > 12:
        return "dmy" if first == {1} else "mdy" if second == {1} else None
    return None
