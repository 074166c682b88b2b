"""Choose a column's type from its cells and its name. The target's values play no part."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from foldwise.core.arrays import Array
from foldwise.reading.identifiers import name_words
from foldwise.reading.labels import label_spec
from foldwise.reading.profile import Profile
from foldwise.runtime.cell_text import TEXT, label_key
from foldwise.runtime.cells import ColumnSpec, ColumnType
from foldwise.runtime.dates import ORDERS, moment, split_moment
from foldwise.runtime.numerals import TRUTH_WORDS, TRUTHS, clock_hours, read_numbers

# A unit follows the number, set off by a space unless it is a well-known one.
_UNIT = re.compile(
    r"\d(?: ([^\W\d][^\s,]{0,11})|(°[CF]?|[kmc]?[gml]|kWh?|[人個歳件回年日]))$"
    r"|^([A-Z]{3} |[A-Z]{1,2}\$)"
)
_CURRENCY_CODES = {"USD", "EUR", "GBP", "JPY", "CNY", "CHF", "CAD", "AUD", "INR", "BRL", "SEK"}
_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "dob", "日付", "年月日"}
_TIME_WORDS = {"time", "ts", "epoch", "at", "created", "updated"}
FEW_VALUES = 10


def infer_spec(profile: Profile, forced: ColumnType | None, keep_case: bool) -> ColumnSpec:
    """The spec, but for its decimal mark, its order of dates and its being an identifier."""
    spec = ColumnSpec(profile.name, "empty", missing=profile.declared, keep_case=keep_case)
    if forced in (None, "identifier"):
        if valued := _valued_spec(profile, spec):
            return valued
        return label_spec(profile, spec, None)
    if forced in ("category", "text"):
        return label_spec(profile, spec, forced)
    if forced == "number":
        return replace(spec, type="number", unit=_unit(profile.sample), clock=_is_clock(profile))
    return replace(spec, type=forced)


def _valued_spec(profile: Profile, spec: ColumnSpec) -> ColumnSpec | None:
    """The spec of a column of numbers, dates or truth values."""
    if profile.cells.dtype.kind == "M":
        return replace(spec, type="datetime" if profile.cells.notna().any() else "empty")
    if (numbers := profile.plain) is not None:
        if not len(numbers) or _holds_codes(profile, numbers) or _has_word_label(profile, numbers):
            return None
        return replace(spec, type="datetime" if _counts_time(profile, numbers) else "number")
    if not profile.sample:
        return None
    if not spec.keep_case and _holds_truths(profile):
        return replace(spec, type="boolean")
    cells = Counter(profile.sample)
    if sum(count for cell, count in cells.items() if re.search(r"\d", cell)) < cells.total() / 2:
        return None
    if _mostly(cells, [_is_date(cell) for cell in cells]):
        return replace(spec, type="datetime")
    if _is_clock(profile):
        return replace(spec, type="number", clock=True)
    for unit in dict.fromkeys(["", _unit(profile.sample)]):
        numbers = read_numbers(pa.array(list(cells), TEXT), ".", unit)
        read = ~np.isnan(numbers)
        if _mostly(cells, read.tolist(), 2 if profile.is_target else 3) and not _holds_codes(
            profile, numbers[read]
        ):
            return replace(spec, type="number", unit=unit)
    return None


def _mostly(cells: Counter[str], read: list[bool], recurring: int = 3) -> bool:
    """Whether the cells that cannot be read are strays, and not the values of a category."""
    strays = [count for count, fits in zip(cells.values(), read, strict=True) if not fits]
    share, kinds_read = sum(strays) / cells.total(), len(cells) - len(strays)
    if not strays:
        return True
    if kinds_read <= FEW_VALUES:
        # In 0, 1, 2, 3+ the last is a value like the others.
        return share <= 0.2 and (max(strays) < recurring or share < 0.002)
    # Many different strays are codes, such as 85123A; a few frequent ones are such as <1.0.
    return (
        share <= 0.06
        or (share <= 0.2 and len(strays) <= 20)
        or (share <= 0.5 and len(strays) <= kinds_read / 10)
    )


def _holds_codes(profile: Profile, numbers: Array) -> bool:
    """Digits that a number would change: 007, or more of them than a float holds."""
    if profile.cells.dtype.kind == "f" or (numbers != np.floor(numbers)).any():
        return False
    if profile.cells.dtype.kind == "O" and profile.count(r"^0\d+$"):
        return True
    if np.abs(numbers).max(initial=0) < 1e15:
        return False
    # A quantity this large would vary in its count of digits.
    long = [len(cell) for cell in profile.sample if cell.isdecimal() and len(cell) > 15]
    return sum(length >= max(long) - 1 for length in long) >= 0.8 * len(profile.sample) > 0


def _has_word_label(profile: Profile, numbers: Array) -> bool:
    """A target of 1, 2 and None has three classes, unless None is one of its ways to be blank."""
    if not profile.is_target or len(np.unique(numbers)) > FEW_VALUES:
        return False
    return profile.word_markers == ["None"] and profile.has_only_blank("None")


def _counts_time(profile: Profile, numbers: Array) -> bool:
    """Whether numbers are dates such as 20210304, a spreadsheet's serials, or Unix times."""
    low, high = numbers.min(), numbers.max()
    if low < 20_000 or profile.is_target:
        return False
    words = set(name_words(profile.name))
    dated = bool(words & _DATE_WORDS)
    if low >= 19_000_101 and high <= 21_001_231:
        days = set(profile.sample)
        valid = all(moment(day, None) is not None for day in days)
        return valid and (dated or len(days) >= FEW_VALUES)
    if dated and high < 60_000:
        return True
    unix = any(low >= 5e8 * scale and high < 4e9 * scale for scale in (1, 1000))
    return unix and (dated or bool(words & _TIME_WORDS))


def _holds_truths(profile: Profile) -> bool:
    if len(profile.distinct) > 20 or "None" in profile.word_markers:
        return False
    words = {label_key(cell) for cell in profile.distinct.to_pylist()}
    if not words <= TRUTHS.keys():
        return False
    spelled = words.difference(*TRUTH_WORDS[-1])
    # Letters of two families, such as t, f, y and n, are codes; so is one letter alone.
    if any(len(word) == 1 for word in spelled):
        one_family = any(spelled <= {*true, *false} for true, false in TRUTH_WORDS)
        return one_family and len({TRUTHS[word] for word in words}) == 2
    return len({TRUTHS[word] for word in words}) == 2 or spelled <= {"true", "false", "yes", "no"}


def _is_date(cell: str) -> bool:
    day, clock = split_moment(cell)
    # Digits alone, and 2021.5, are numbers unless the column is known to hold dates.
    if not clock and day.replace(".", "", 1).isdecimal():
        return False
    return any(moment(cell, order) is not None for order in ORDERS)


def _is_clock(profile: Profile) -> bool:
    cells = Counter(profile.sample)
    return bool(cells) and _mostly(cells, [clock_hours(cell) is not None for cell in cells])


def _unit(cells: list[str]) -> str:
    """The word or currency code that most cells carry beside their number."""
    units = Counter(match[match.lastindex or 0] for match in map(_UNIT.search, cells) if match)
    unit, count = units.most_common(1)[0] if units else ("", 0)
    is_prefix = unit.endswith(" ")
    if count < len(cells) / 2 or (is_prefix and unit.strip() not in _CURRENCY_CODES):
        return ""
    # With two units, as in 3 days and 2 weeks, the numbers alone would be wrong.
    return unit.strip() if units.total() - count <= len(cells) / 50 else ""
