"""Dates and times as people write them. A time with an offset is moved to UTC."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from foldwise.runtime.cell_text import fold, map_distinct, without_markers

ORDERS = ("dmy", "mdy", "ymd")
# Two-digit years fall in the hundred years from this one.
EARLIEST_SHORT_YEAR = 1940
SECOND = 1_000_000
DAY = 86_400 * SECOND
EPOCH = date(1970, 1, 1).toordinal()
SPREADSHEET_EPOCH = date(1899, 12, 30).toordinal() - EPOCH
ERAS = {"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018}
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
MONTHS = {"sept": 9} | {
    spelling: number for number, name in enumerate(_MONTH_NAMES, 1) for spelling in (name, name[:3])
}

# A date whose reading depends on the order of its parts.
UNORDERED = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d\d|\d{4})")
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.]|年) ?(\d\d?)(?:月|(?:[-/.]|月) ?(\d\d?)日?)?")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)/(\d{4})")
_ERA_YEAR = re.compile(rf"^({'|'.join(ERAS)})(\d\d?|元)年")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? | ?\([月火水木金土日]\)$")
_NAMED_PARTS = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\W\d]+)")
_TIME_START = re.compile(r"(?:,? (?:at )?|(?<=\d)[t:_])(?=\d\d?(?:[:時]\d|\.\d\d\.\d\d))")
_TIME = re.compile(
    r"(\d\d?)[:.時]([0-5]?\d)分?(?:[:.]?([0-5]\d)(?:[.,](\d+))?秒?)? ?([ap])?(?:\.?m\.?)?"
    r" ?(z|utc|gmt|jst)? ?(?:([-+])(\d\d):?(\d\d)?)?"
)


class AmbiguousDate(ValueError):
    """A cell such as 03/04/2021, in a column that gave no order to day and month."""

    def __init__(self, cell: str) -> None:
        super().__init__(f"'{cell}' can be read day first or month first; write it as YYYY-MM-DD")
        self.cell = cell


def read_dates(text: pa.Array, order: str | None) -> NDArray[np.datetime64]:
    """NaT where a cell is no date."""
    moments = _iso_moments(without_markers(text))
    if moments is None:
        moments = map_distinct(text, lambda cell: moment(cell, order), pa.int64())
    return np.asarray(moments.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False))


def _iso_moments(text: pa.Array) -> pa.Array | None:
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            text[:100].cast(pa.timestamp("us", zone))
            return text.cast(pa.timestamp("us", zone))
    return None


def split_moment(cell: str) -> tuple[str, str]:
    """The part that gives the day, and the part that gives the time."""
    day, *clock = _TIME_START.split(cell.strip().lower() if cell.isascii() else fold(cell), 1)
    return day, "".join(clock)


def moment(cell: str, order: str | None) -> int | None:
    """Microseconds since 1970."""
    day, clock = split_moment(cell)
    if not clock and day.replace(".", "", 1).isdecimal():
        return _counted_moment(day)
    days, within = day_number(day, order), _time_of_day(clock)
    return None if days is None or within is None else days * DAY + within


def _counted_moment(cell: str) -> int | None:
    """Digits alone: their count tells a year, a spreadsheet's serial, 20210304 and Unix time."""
    digits = len(cell.partition(".")[0])
    if digits == 5:
        return round((float(cell) + SPREADSHEET_EPOCH) * 86_400) * SECOND
    if digits in (9, 10, 12, 13):
        return round(float(cell) * (SECOND if digits <= 10 else 1000))
    if digits in (4, 6, 8) and cell.isdecimal():
        days = _days(int(cell[:4]), int(cell[4:6] or 1), int(cell[6:] or 1))
        return None if days is None else days * DAY
    return None


@lru_cache(maxsize=2**16)
def day_number(day: str, order: str | None) -> int | None:
    """Days since 1970."""
    day = _ERA_YEAR.sub(_western_year, _WEEKDAY.sub("", day))
    if match := _YEAR_FIRST.fullmatch(day):
        return _days(int(match[1]), int(match[2]), int(match[3] or 1))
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
    words = [word for _, word in parts if word and word != "of"]
    if len(words) != 1 or words[0] not in MONTHS or not 1 <= len(numbers) <= 2:
        return None
    if len(numbers[0]) == 4:
        numbers.reverse()
    year = numbers.pop()
    if len(year) != 4 and not (numbers and len(year) == 2):
        return None
    return _days(_full_year(year), MONTHS[words[0]], int(numbers[0]) if numbers else 1)


def _full_year(year: str) -> int:
    if len(year) == 4:
        return int(year)
    return EARLIEST_SHORT_YEAR + (int(year) - EARLIEST_SHORT_YEAR) % 100


def _days(year: int, month: int, day: int) -> int | None:
    try:
        return date(year, month, day).toordinal() - EPOCH
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=2**17)
def _time_of_day(clock: str) -> int | None:
    if not clock:
        return 0
    if not (match := _TIME.fullmatch(clock)) or int(match[1]) > 24:
        return None
    hour, minute, second, fraction, half, zone, sign, zone_hour, zone_minute = match.groups("")
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    offset = int(sign + "1") * (60 * int(zone_hour or 9 * (zone == "jst")) + int(zone_minute or 0))
    seconds = (60 * hours + int(minute) - offset) * 60 + int(second or 0)
    return seconds * SECOND + int(fraction[:6].ljust(6, "0"))
