"""Numbers and truth values as people write them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.runtime.cell_text import (
    NO_TEXT,
    as_mask,
    bytes_of,
    fold,
    label_key,
    map_distinct,
    without_markers,
)

CURRENCY = "$€£¥₹₩₽₺₫₪฿円"
# Japanese accounts mark a negative with a triangle.
MINUS = "-−–▲△"
OTHER_MARK = {".": ",", ",": "."}
# Files saved as CP932 hold the yen sign as a backslash.
_SYMBOL = rf"[{CURRENCY}\\]"
_AROUND = f"{CURRENCY}{MINUS}\\+()% "
CLOCK = re.compile(
    r"(\d{1,3}|\d{4,5}(?=:\d\d:))(?::|\.(?=\d\d\.\d\d$))([0-5]\d)"
    r"(?:[:.]([0-5]\d(?:\.\d+)?))?( ?[ap]m)?"
)
_SECONDS = {
    "ms": 0.001,
    "s sec secs second seconds 秒": 1,
    "m min mins minute minutes 分": 60,
    "h hr hrs hour hours 時間": 3600,
    "d day days 日": 86_400,
    "w week weeks": 604_800,
}
SECONDS_IN = {name: size for names, size in _SECONDS.items() for name in names.split()}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?) ?([^\W\d]+),? ?")
_DAYS_AND_CLOCK = re.compile(r"([-+]?\d+)(?: days?,? \+?|d? |[.:])(\d\d?:\d\d:\d\d(?:\.\d+)?)")
# A lap's time: with a fraction, the last part is seconds.
_LAP = re.compile(r"[0-5]?\d:[0-5]\d\.(?:\d|\d{3})")
# ISO 8601, as in P2DT3H; an M before the T would be months, which have no one length.
_ISO_DURATION = re.compile(r"p(\d+w)?(\d+d)?(?:t(.+))?")

# Each family lists its words for true, then for false.
TRUTH_WORDS = [
    (("true", "t"), ("false", "f")),
    (("yes", "y"), ("no", "n")),
    (("on",), ("off",)),
    (("はい",), ("いいえ",)),
    (("あり", "有", "有り"), ("なし", "無", "無し")),
    (("ja", "wahr"), ("nein", "falsch")),
    (("oui", "vrai"), ("non", "faux")),
    (("1", "1.0"), ("0", "0.0")),
]
TRUTHS = {
    word: value
    for family in TRUTH_WORDS
    for words, value in zip(family, (1.0, 0.0), strict=True)
    for word in words
}


def _pattern(decimal: str) -> str:
    point, other = re.escape(decimal), re.escape(OTHER_MARK[decimal])
    grouped = rf"[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    digits = rf"(?:(?:\d+|{grouped}{indian})(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?"
    before, after = rf"(?:{_SYMBOL} *)?", rf"(?: *(?:{_SYMBOL}|%))?"
    forms = (
        rf"[{MINUS}+]? *{before}{digits}{after}",
        rf"{before}[{MINUS}+] *{digits}",
        rf"{before}{digits}[{MINUS}]",
        rf"{before}\( *{before}{digits}{after} *\){after}",
    )
    return f"^(?:{'|'.join(forms)})$"


PATTERNS = {decimal: _pattern(decimal) for decimal in OTHER_MARK}
# A spreadsheet's accounting format writes zero as a dash beside the currency sign.
ACCOUNTING_ZERO = rf"^(?:{_SYMBOL} *-|- *{_SYMBOL})$"


def plain_numbers(text: pa.Array) -> NDArray[np.float64] | None:
    """The values, if every cell is null or a number as a program would write it."""
    try:
        # A failing cast is slow on a long column, so the first cells are tried alone.
        if len(text) > 100:
            text[:100].cast(pa.float64())
        return _floats(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def bare(text: pa.Array, unit: str = "") -> pa.Array:
    """Cells with ordinary digits, and without invisible characters or the column's unit."""
    if bytes_of(text).max(initial=0) > 127:
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), r"\p{Cf}", "")
    if unit:
        text = pc.replace_substring(text, unit, "", max_replacements=1)
    return pc.utf8_trim_whitespace(text)


def read_numbers(text: pa.Array, decimal: str = ".", unit: str = "") -> NDArray[np.float64]:
    """NaN where a cell is no number. `decimal` decides only cells that can be read both ways."""
    text = without_markers(text)
    if decimal == "." and (numbers := plain_numbers(text)) is not None:
        return numbers
    text = bare(text, unit)
    numbers = np.full(len(text), np.nan)
    left = np.flatnonzero(as_mask(pc.not_equal(text, "")))
    for mark in (decimal, OTHER_MARK[decimal]):
        if len(left):
            cells = text.take(left)
            fits = pc.match_substring_regex(cells, PATTERNS[mark])
            numbers[left] = _values(pc.if_else(fits, cells, NO_TEXT), mark)
            left = left[~as_mask(fits)]
    if len(left):
        numbers[left[as_mask(pc.match_substring_regex(text.take(left), ACCOUNTING_ZERO))]] = 0
    return numbers


def _values(cells: pa.Array, decimal: str) -> NDArray[np.float64]:
    negative = as_mask(pc.match_substring_regex(cells, rf"^[^\d]*[{MINUS}(]|[{MINUS}]$"))
    digits = pc.utf8_trim(cells, _AROUND)
    letters = bytes_of(digits).tobytes()
    for separator in (OTHER_MARK[decimal], " ", "'", "’"):
        if separator.encode() in letters:
            digits = pc.replace_substring(digits, separator, "")
    if decimal != ".":
        digits = pc.replace_substring(digits, decimal, ".")
    values = _floats(digits.cast(pa.float64()))
    return np.where(negative, -values, values)


def clock_hours(cell: str) -> float | None:
    """A time of day or a duration, in hours.

    >>> [clock_hours(cell) for cell in ("6:30 pm", "1 days 02:30:00", "2h 15m", "PT45M")]
    [18.5, 26.5, 2.25, 0.75]
    """
    cell, days = fold(cell), 0
    if match := _DAYS_AND_CLOCK.fullmatch(cell):
        days, cell = int(match[1]), match[2]
    elif _LAP.fullmatch(cell):
        cell = "0:" + cell.zfill(cell.index(":") % 2 + len(cell))
    if match := CLOCK.fullmatch(cell):
        hour, minute, second, half = match.groups()
        hours = int(hour) % 12 + 12 * ("p" in half) if half else int(hour)
        return 24 * days + hours + int(minute) / 60 + float(second or 0) / 3600
    if cell.startswith("-") and not cell.startswith("--"):
        length = clock_hours(cell[1:])
        return None if length is None else -length
    if not (parts := duration_parts(cell)):
        return None
    minutes, within = divmod(sum(count * size for count, size in parts), 60)
    return minutes // 60 + minutes % 60 / 60 + within / 3600


def duration_parts(cell: str) -> list[tuple[float, float]]:
    """Each count in a cell such as 2h 15m, with its unit's seconds. Empty for any other cell."""
    if match := _ISO_DURATION.fullmatch(cell):
        cell = "".join(match.groups(""))
    parts = _DURATION_PART.findall(cell) if len(cell) < 60 else []
    if _DURATION_PART.sub("", cell[:60]) or any(unit not in SECONDS_IN for _, unit in parts):
        return []
    return [(float(count), SECONDS_IN[unit]) for count, unit in parts]


def read_clock(text: pa.Array) -> NDArray[np.float64]:
    return _floats(map_distinct(text, clock_hours, pa.float64()))


def read_truths(text: pa.Array) -> NDArray[np.float64]:
    return _floats(map_distinct(text, lambda cell: TRUTHS.get(label_key(cell)), pa.float64()))


def _floats(values: pa.Array) -> NDArray[np.float64]:
    return np.asarray(values.to_numpy(zero_copy_only=False))
