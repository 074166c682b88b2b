"""Dates and times as people write them. A time with an offset is moved to UTC."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.runtime.cell_text import UnclearCells, as_mask, fold, map_distinct, without_markers
from foldwise.runtime.moments import (
    AS_ISO,
    NO_TIME,
    SECOND,
    YEARS_AFTER,
    YEARS_BEFORE,
    Floats,
    Moments,
    counted_moments,
)

ORDERS = ("dmy", "mdy", "ymd")
# Two-digit years fall in the hundred years from this one.
EARLIEST_SHORT_YEAR = 1940
DAY = 86_400 * SECOND
EPOCH = date(1970, 1, 1).toordinal()
ERAS = {"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018}
# In English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "january januar janvier janv enero gennaio janeiro januari",
    "february februar février févr febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet juil julio luglio julho",
    "august août agosto augustus",
    "september sept septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
MONTHS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for spelling in (name, name[:3])
    if spelling != "jui"
}
# Hours ahead of UTC. CST, IST and BST each name several zones.
_ZONES = {
    **{"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "kst": 9},
    **{"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "aest": 10, "aedt": 11},
}
_HALVES = {"上午": "am", "午前": "am", "오전": "am", "下午": "pm", "午後": "pm", "오후": "pm"}

# A date whose reading depends on the order of its parts.
UNORDERED = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d\d|\d{4})")
_YEAR_FIRST = re.compile(r"(\d{4})[-/._年년] ?(\d\d?)(?:[月월]|[-/._月월] ?(\d\d?)[日일.]?)?")
_PERIOD = re.compile(r"(\d{4})[- ]?(?:q([1-4])|m(\d\d))|q([1-4])[- /](\d{4})")
_WEEK = re.compile(r"(\d{4})[- ]?w(\d\d)")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)/(\d{4})")
_ERA_YEAR = re.compile(rf"^({'|'.join(ERAS)})(\d\d?|元)年")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? | ?\([月火水木金土日]\)$")
_NAMED_PARTS = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\W\d]+)")
_TIME_START = re.compile(r"(?:,? (?:at )?|(?<=\d)[-t:_])(?=\d\d?(?:[:時时h]\d|\.\d\d\.\d\d))")
_TIME = re.compile(
    r"(\d\d?)[:.時时h]([0-5]?\d)分?(?:[:.]?([0-5]\d)(?:[.,](\d+))?秒?)? ?(?:([ap])(?:\.?m\.?)?)?"
    rf" ?({'|'.join(_ZONES)})? ?(?:([-+])(\d\d?):?(\d\d)?(?: [a-z]{{3,4}})?)?"
)
_NUMERIC_DAY = r"(\d{4}[-/._]\d\d?[-/._]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})"
# Other ways to write a moment, each with its rewriting as a day, a space and a time with colons.
_REWRITINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in {
        r"^([12]\d{3}):?([01]\d):?([0-3]\d)(?=[-:_t ]\d)": r"\1-\2-\3",
        r"^(\d\d?)\. (\d\d?)\. (?=\d{4})": r"\1.\2.",
        rf"^{_NUMERIC_DAY}[-:_t ](\d\d)([-_]?)(\d\d)\3(\d\d)(?=$|[-+.z])": r"\1 \2:\4:\5",
        rf"^{_NUMERIC_DAY}(?:[-:_t ](\d\d)[-_]?| (\d\d?)\.)(\d\d)(?=$|[-+z])": r"\1 \2\3:\4",
        rf"^{_NUMERIC_DAY}[t ](\d\d?)( ?[ap]m)?$": r"\1 \2:00\3",
        r"^(\d\d?:\d\d(?::\d\d)?),? (\S{8,10})$": r"\2 \1",
        r"^([a-z]{3} [a-z]{3} +\d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$": r"\1 \3 \2",
    }.items()
]
_USUAL_MOMENT = re.compile(rf"{_NUMERIC_DAY}(?:[t ]\d\d?:.*)?")
_HALF_FIRST = re.compile(rf" ?({'|'.join(_HALVES)}) ?(.*)")
_ISO_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)?$")
_COUNT = re.compile(r"-?\d+(\.\d+)?")


class AmbiguousDate(UnclearCells):
    """A cell such as 03/04/2021, in a column that gave no order to day and month."""

    def __init__(self, cell: str) -> None:
        super().__init__(f"'{cell}' can be read day first or month first", AS_ISO)
        self.args, self.cell = (cell,), cell


def read_moments(
    size: int,
    text: pa.Array | None,
    numbers: Floats | None,
    order: str | None,
    years: list[float] | None = None,
) -> Moments:
    """Text and numbers as dates; NaT where a cell is none.

    `order` is that of day, month and year. `years`, the first and last that the column is known
    to hold, decide what a bare number counts, and the century of a short year.
    """
    found = Moments(np.full(size, NO_TIME), np.full(size, np.nan))
    if text is not None:
        text = without_markers(text)
        if iso := _iso_moments(text):
            found = iso
        else:
            found, counts = _written_moments(text, order)
            if years and years[0] < EARLIEST_SHORT_YEAR:
                found = _in_known_century(found, text, years)
            numbers = counts if numbers is None else np.where(np.isnan(numbers), counts, numbers)
    if numbers is None or not np.isfinite(numbers).any():
        return found
    return found.filled_from(counted_moments(numbers, years))


def _iso_moments(text: pa.Array) -> Moments | None:
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            if len(text) > 100:
                text[:100].cast(pa.timestamp("us", zone))
            times = text.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)
            if zone is None:
                return Moments(times, np.full(len(text), np.nan))
            offsets = map_distinct(pc.utf8_slice_codeunits(text, -6), _iso_offset, pa.float64())
            return Moments(times, offsets.to_numpy(zero_copy_only=False))
    return None


def _iso_offset(ending: str) -> float:
    return _minutes(*match.groups("")) if (match := _ISO_OFFSET.search(ending)) else 0


def _minutes(sign: str, hours: str, minutes: str) -> int:
    return int(sign + "1") * (60 * int(hours) + int(minutes or 0))


def _written_moments(text: pa.Array, order: str | None) -> tuple[Moments, Floats]:
    """The dates among the cells, and the bare numbers."""
    encoded = text.dictionary_encode()
    times, offsets, counts = [], [], []
    for cell in encoded.dictionary.to_pylist():
        day, clock = split_moment(cell)
        is_count = not clock and _COUNT.fullmatch(day)
        time, offset = (None, None) if is_count else _moment(day, clock, order)
        times.append(time)
        offsets.append(offset)
        counts.append(float(day) if is_count else None)
    kinds = ((times, pa.timestamp("us")), (offsets, pa.float64()), (counts, pa.float64()))
    *moments, numbers = (
        pa.array(values, kind).take(encoded.indices).to_numpy(zero_copy_only=False)
        for values, kind in kinds
    )
    return Moments(*moments), numbers


def _in_known_century(found: Moments, text: pa.Array, years: list[float]) -> Moments:
    """With 3/24/31 in 1931, where the column is known to hold such years and none near 2031."""
    times = pd.Series(found.times)
    is_late = times.dt.year > max(years[1] + YEARS_AFTER, years[0] + 100 - YEARS_BEFORE)
    is_short = ~as_mask(pc.match_substring_regex(text, r"\d{4}"))
    times = times.mask(is_late & is_short, times - pd.DateOffset(years=100))
    return Moments(times.to_numpy("datetime64[us]"), found.offsets)


def split_moment(cell: str) -> tuple[str, str]:
    """The part that gives the day, and the part that gives the time."""
    cell = cell.strip().lower() if cell.isascii() else fold(cell)
    if not _USUAL_MOMENT.fullmatch(cell):
        cell = _HALF_FIRST.sub(lambda match: f" {match[2]} {_HALVES[match[1]]}", cell)
        for pattern, plain in _REWRITINGS:
            cell = pattern.sub(plain, cell)
    day, *clock = _TIME_START.split(cell, 1)
    return day, "".join(clock)


def is_date(cell: str) -> bool:
    """Whether a cell is a date in some order. Digits alone, and 2021.5, are numbers."""
    day, clock = split_moment(cell)
    return any(_moment(day, clock, order)[0] is not None for order in ORDERS)


def _moment(day: str, clock: str, order: str | None) -> tuple[int | None, int | None]:
    """Microseconds since 1970, and the offset in minutes."""
    days, (within, offset) = day_number(day, order), _time_of_day(clock)
    return (None, None) if days is None or within is None else (days * DAY + within, offset)


@lru_cache(maxsize=2**16)
def day_number(day: str, order: str | None) -> int | None:
    """Days since 1970."""
    day = _ERA_YEAR.sub(_western_year, _WEEKDAY.sub("", day))
    if match := _YEAR_FIRST.fullmatch(day):
        return _days(int(match[1]), int(match[2]), int(match[3] or 1))
    if match := _WEEK.fullmatch(day):
        with suppress(ValueError):
            return date.fromisocalendar(int(match[1]), int(match[2]), 1).toordinal() - EPOCH
    if match := _PERIOD.fullmatch(day):
        month = int(match[3]) if match[3] else 3 * int(match[2] or match[4]) - 2
        return _days(int(match[1] or match[5]), month, 1)
    if match := _MONTH_AND_YEAR.fullmatch(day):
        return _days(int(match[2]), int(match[1]), 1)
    if not (match := UNORDERED.fullmatch(day)):
        return _named_day(day)
    if match[2] == "." and len(match[4]) == 2 and len(day) < 8:
        return None  # 1.2.10 is a version or a section
    readings = {_ordered_day(match, each) for each in ([order] if order else ORDERS)} - {None}
    if len(readings) > 1:
        raise AmbiguousDate(day)
    return readings.pop() if readings else None


def _western_year(era: re.Match[str]) -> str:
    return f"{ERAS[era[1]] + int(era[2].replace('元', '1'))}年"


def _ordered_day(match: re.Match[str], order: str) -> int | None:
    parts = dict(zip(order, match.group(1, 3, 4), strict=True))
    if len(parts["y"]) == 1:
        return None
    return _days(_full_year(parts["y"]), int(parts["m"]), int(parts["d"]))


def _named_day(day: str) -> int | None:
    parts = _NAMED_PARTS.findall(day) if len(day) < 40 else []
    numbers = [number for number, _ in parts if number]
    words = [word for _, word in parts if word not in ("", "of", "de")]
    if len(words) != 1 or words[0] not in MONTHS or not 1 <= len(numbers) <= 2:
        return None
    if len(numbers[0]) == 4:
        numbers.reverse()
    year = numbers.pop()
    # Spreadsheets show a month of a year as Mar-21, and a day of a month as 21-Mar.
    if len(year) != 4 and not (len(year) == 2 and (numbers or day[3:] == f"-{year}")):
        return None
    return _days(_full_year(year), MONTHS[words[0]], int(numbers[0]) if numbers else 1)


def _full_year(year: str) -> int:
    if len(year) == 4:
        return int(year)
    return EARLIEST_SHORT_YEAR + (int(year) - EARLIEST_SHORT_YEAR) % 100


def _days(year: int, month: int, day: int) -> int | None:
    try:
        return date(year, month, day).toordinal() - EPOCH
    except ValueError, OverflowError:
        return None


@lru_cache(maxsize=2**17)
def _time_of_day(clock: str) -> tuple[int | None, int | None]:
    """Microseconds since the day began in UTC, and the offset in minutes."""
    if not clock:
        return 0, None
    if not (match := _TIME.fullmatch(clock)) or int(match[1]) > 24:
        return None, None
    hour, minute, second, fraction, half, zone, sign, zone_hour, zone_minute = match.groups("")
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    offset = _minutes(sign, zone_hour, zone_minute) if sign else 60 * _ZONES.get(zone, 0)
    seconds = (60 * hours + int(minute) - offset) * 60 + int(second or 0)
    return seconds * SECOND + int(fraction[:6].ljust(6, "0")), offset if sign or zone else None
