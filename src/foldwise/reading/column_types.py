"""Choose a column's type from its cells and its name. The target's values play no part."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from foldwise.core.arrays import Array
from foldwise.reading.identifiers import is_named_as_id, name_words
from foldwise.reading.labels import label_spec
from foldwise.reading.profile import Profile
from foldwise.reading.scales import words_beside
from foldwise.runtime.cell_text import TEXT, fold, label_key
from foldwise.runtime.cells import ColumnSpec, ColumnType
from foldwise.runtime.dates import is_date
from foldwise.runtime.moments import read_stamps
from foldwise.runtime.numerals import (
    TRUTH_WORDS,
    TRUTHS,
    bare,
    clock_hours,
    duration_parts,
    read_numbers,
)
from foldwise.runtime.units import CURRENCIES, UNITS, split_unit, without_units

# A unit follows the number, set off by a space unless it is a well-known one.
_UNIT = re.compile(
    r"\d(?: ([^\W\d][^\s,]{0,11})|(°[CF]?|[kmc]?[gml]|kWh?|[人個歳件回年日]))$"
    r"|^([A-Z]{3} |[A-Z]{1,2}\$)"
)
# Such as RM101, though RM is also a currency.
_CODE = re.compile(r"(?!USD|EUR|GBP|JPY)[A-Za-z]+\d+")
_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "dob", "日付", "年月日"}
_MONTH_WORDS = {"month", "yearmonth", "yyyymm", "ym", "period", "年月"}
_TIME_WORDS = {"time", "ts", "epoch", "at", "created", "updated"}
# In sales_to_date or price_at_time, the words before one of these say what the column holds.
_LINKING_WORDS = {"to", "at", "on", "of", "as", "by", "per", "since", "until", "till", "before"}
_PERIOD_WORDS = {"valid", "effective", "active", "from", "period", "up", "covered", "employed"}
_AMOUNTS = {
    "amount",
    "balance",
    "cost",
    "count",
    "income",
    "price",
    "revenue",
    "salary",
    "sales",
    "total",
}
STAMP_YEARS: list[float] = [1900, 2100]
FEW_VALUES = 10


def infer_spec(profile: Profile, spec: ColumnSpec, forced: ColumnType | None) -> ColumnSpec:
    """`spec` with its type, but not yet its decimal mark, order of dates or being an identifier."""
    if forced in (None, "identifier"):
        if profile.is_categorical:
            return label_spec(profile, spec, "category")
        return _valued_spec(profile, spec) or label_spec(profile, spec, None)
    if forced in ("category", "text"):
        return label_spec(profile, spec, forced)
    if forced == "number":
        if _is_clock(profile):
            return replace(spec, type="number", clock=True, converts=True)
        unit = _unit(profile.sample) or _commonest_unit(profile.sample)
        return replace(spec, type="number", unit=unit, converts=True)
    if forced == "datetime" and (plain := profile.plain) is not None:
        is_stamps = _are_stamps(plain) or _are_stamps(100 * plain + 1)
        return replace(spec, type=forced, span=STAMP_YEARS if is_stamps else None)
    return replace(spec, type=forced)


def _valued_spec(profile: Profile, spec: ColumnSpec) -> ColumnSpec | None:
    """The spec of a column of numbers, dates or truth values."""
    number, cells = replace(spec, type="number", converts=True), profile.sorted
    if cells.text is None and cells.numbers is None:
        if cells.moments is not None and not np.isnat(cells.moments.times).all():
            return replace(spec, type="datetime")
        has_hours = cells.hours is not None and not np.isnan(cells.hours).all()
        return replace(number, clock=True) if has_hours else None
    if (numbers := profile.plain) is not None:
        if not len(numbers) or _holds_codes(profile, numbers) or _has_word_label(profile, numbers):
            return None
        return _counted_dates(profile, spec, numbers) or number
    if not profile.sample:
        return None
    if not spec.keep_case and _holds_truths(profile):
        return replace(spec, type="boolean")
    counts = Counter(profile.sample)
    if sum(count for cell, count in counts.items() if re.search(r"\d", cell)) < counts.total() / 2:
        return None
    if _mostly_pass(counts, is_date) and not _only_look_like_dates(profile):
        return replace(spec, type="datetime")
    if _is_clock(profile):
        return replace(number, clock=True)
    return _written_number_spec(profile, number, counts)


def _written_number_spec(
    profile: Profile, number: ColumnSpec, cells: Counter[str]
) -> ColumnSpec | None:
    """The spec of numbers with signs or separators, with one unit, or with several."""
    text = pa.array(list(cells), TEXT)
    # Beside 12A and 12C, 12K is a code too. So is 12B, where no K or M shows that it counts.
    letters = {cell[-1] for cell in cells if re.fullmatch(r"\d+[A-Z]", cell)}
    converts = letters <= set("KMBT") and not (letters and letters <= set("BT"))
    for unit in dict.fromkeys(["", _unit(profile.sample)]):
        numbers = read_numbers(text, ".", unit)
        read = ~np.isnan(numbers)
        is_mostly_read = _mostly(cells, read.tolist(), 2 if profile.is_target else 3)
        if is_mostly_read and not _holds_codes(profile, numbers[read]):
            return replace(number, unit=unit, converts=converts or bool(unit))
    # A few values with different units, such as sizes of a pack, serve well as a category.
    if not converts or len(cells) <= FEW_VALUES or all(map(_CODE.fullmatch, cells)):
        return None
    stripped = without_units(bare(text))
    read = ~np.isnan(read_numbers(stripped))
    is_read = np.average(read, weights=list(cells.values())) > 0.7 and _mostly(cells, read.tolist())
    if is_read and not stripped.equals(bare(text)) and not profile.count(r"^0\d"):
        return replace(number, unit=_commonest_unit(profile.sample))
    # Units that nothing converts, such as kmpl and km/kg, are for the user to settle.
    words = words_beside(profile)
    return replace(number, unit=words[0]) if words[1:] else None


def _mostly_pass(cells: Counter[str], test: Callable[[str], bool]) -> bool:
    """`_mostly`, without trying every cell of a column whose commonest cells all fail."""
    commonest = (cell for cell, _ in cells.most_common(100))
    return any(map(test, commonest)) and _mostly(cells, list(map(test, cells)))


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
    if profile.sorted.text is not None and profile.count(r"^0\d+$"):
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


def _counted_dates(profile: Profile, spec: ColumnSpec, numbers: Array) -> ColumnSpec | None:
    """The spec of numbers that are dates: 20210304, a spreadsheet's serials, or Unix times."""
    low, high = numbers.min(), numbers.max()
    if low < 20_000 or profile.is_target:
        return None
    words = _naming_words(profile.name)
    dated, timed = bool(words & _DATE_WORDS), bool(words & _TIME_WORDS)
    if high < 1e6 and (dated or words & _MONTH_WORDS) and _are_stamps(100 * numbers + 1):
        return replace(spec, type="datetime", span=STAMP_YEARS)
    if _are_stamps(numbers) and (dated or len(np.unique(numbers[:10_000])) >= FEW_VALUES):
        # Ten digits and more may be the numbers of orders, counted through a day.
        is_clear = high < 1e8 or dated or timed or not is_named_as_id(profile.name)
        return replace(spec, type="datetime", span=STAMP_YEARS) if is_clear else None
    is_unix = any(low >= 5e8 * scale and high < 4e9 * scale for scale in (1, 1000))
    is_dates = (dated and high < 60_000) or (is_unix and (dated or timed))
    return replace(spec, type="datetime") if is_dates else None


def _only_look_like_dates(profile: Profile) -> bool:
    """Whether cells such as 20210304-0012 count a day's orders, or such as Mar-21 are days."""
    cells = profile.sample
    if all(re.fullmatch(r"[\d-]{8,10}[-_]\d{4}", cell) for cell in cells):
        return max(cell[-4:] for cell in cells) < "0100" or is_named_as_id(profile.name)
    if all(re.fullmatch(r"\D{3}-\d\d", cell) for cell in cells):
        months, ends = {cell[:3] for cell in cells}, {cell[-2:] for cell in cells}
        return min(ends) > "00" and max(ends) <= "31" and len(ends) > 2 * len(months)
    return False


def _are_stamps(numbers: Array) -> bool:
    """Whether all are such as 20210304 or 202103040930, with one count of digits."""
    scale = 10.0 ** (len(f"{numbers.min(initial=np.inf):.0f}") - 4)
    if scale < 1e4 or numbers.min() < STAMP_YEARS[0] * scale:
        return False
    is_in_range = numbers.max() < (STAMP_YEARS[1] + 1) * scale
    return bool(
        is_in_range and not np.isnat(read_stamps(numbers[:: len(numbers) // 2000 + 1])).any()
    )


def _naming_words(name: str) -> set[str]:
    """The words of a name that say what its column holds; none if that is a quantity."""
    words = name_words(name)
    links = [at for at, word in enumerate(words[:-1]) if at and word in _LINKING_WORDS]
    if links and not _PERIOD_WORDS.issuperset(words[: links[0]]):
        words = words[: links[0]]
    is_amount = _AMOUNTS.intersection(words) and words[-1] not in _DATE_WORDS | _TIME_WORDS
    return set() if is_amount else set(words)


def _holds_truths(profile: Profile) -> bool:
    if (
        len(set(profile.sample)) > 20
        or len(profile.distinct) > 20
        or "None" in profile.word_markers
    ):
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


def _is_clock(profile: Profile) -> bool:
    """Whether the cells are times of day or durations. 90 min, 45 min... are numbers of minutes."""
    if profile.sorted.hours is not None and profile.sorted.text is None:
        return True
    cells = Counter(profile.sample)
    if not cells or not _mostly_pass(cells, lambda cell: clock_hours(cell) is not None):
        return False
    parts = [duration_parts(fold(cell)) for cell in cells]
    if sum(map(bool, parts)) < len(cells) / 2:
        return True
    is_compound = any(
        len(each) > 1 or cell[0] == "P" for each, cell in zip(parts, cells, strict=True)
    )
    has_several_units = len({size for each in parts for _, size in each}) > 1
    # A few terms, such as 3 days and 2 weeks, serve well as a category.
    return len(cells) > FEW_VALUES and (is_compound or has_several_units)


def _commonest_unit(cells: list[str]) -> str:
    units = Counter(unit for _, unit in map(split_unit, cells) if unit in UNITS)
    return max(units, key=units.__getitem__, default="")


def _unit(cells: list[str]) -> str:
    """The word or currency code that most cells carry beside their number."""
    units = Counter(match[match.lastindex or 0] for match in map(_UNIT.search, cells) if match)
    unit, count = units.most_common(1)[0] if units else ("", 0)
    is_prefix = unit.endswith(" ")
    if count < len(cells) / 2 or (is_prefix and unit.strip() not in CURRENCIES):
        return ""
    # With two units, as in 3 days and 2 weeks, the numbers alone would be wrong.
    return unit.strip() if units.total() - count <= len(cells) / 50 else ""
