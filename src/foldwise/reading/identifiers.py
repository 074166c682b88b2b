"""Tell a column that names rows from one that measures them, without looking at the target."""

import re

import numpy as np

from foldwise.core.arrays import Array
from foldwise.reading.profile import Profile
from foldwise.runtime.cells import ColumnSpec

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\da-zA-Z_]+|#")
_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?")
_ID_WORDS = {"id", "uuid", "guid", "uid", "rowid", "rownames", "idx"}
# These also end the names of quantities, such as "room number" and "price index".
_NUMBER_WORDS = {"no", "nr", "num", "number", "code", "key", "serial", "#", "phone", "isbn", "ssn"}
_NUMBER_ENDINGS = ("番号", "コード", "連番")
# Any other word that ends in "id" is taken to be run together, as customerid and PID are.
_ENGLISH_ID = re.compile(
    r"(aid|acid|valid|grid|hybrid|arid|humid|quid|solid|fluid|lipid|rapid|covid|oid|^[bkm]id)$"
)
_QUANTITIES = {
    *("age", "amount", "area", "cost", "count", "day", "days", "depth", "distance", "duration"),
    *("height", "hour", "hours", "income", "length", "minutes", "month", "months", "pop"),
    *("population", "price", "quantity", "rank", "revenue", "salary", "sales", "score", "seconds"),
    *("size", "speed", "temp", "temperature", "time", "total", "value", "volume", "week"),
    *("weight", "width", "wavelength", "year", "years", "yr", "年", "年度", "年齢", "人口", "価格"),
}
FEWEST_ROWS = 10


def name_words(name: str) -> list[str]:
    """The words of customerID or customer_id, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


def is_identifier(profile: Profile, spec: ColumnSpec, numbers: Array | None) -> bool:
    """`numbers` are the typed values of a column of numbers."""
    words = name_words(spec.name)
    if numbers is not None:
        filled = numbers[~np.isnan(numbers)]
        if spec.unit or spec.clock or len(filled) < 3 or (filled != np.floor(filled)).any():
            return False
        mostly_filled = len(filled) >= 0.9 * len(numbers) or _says_id(spec.name, words)
        return mostly_filled and _numbers_identify(spec.name, words, filled)
    if spec.type not in ("category", "text") or len(profile.filled) < 3:
        return False
    distinct, count = len(profile.distinct), len(profile.filled)
    if _named_id(spec.name, words, distinct, count):
        return True
    if distinct < 0.95 * count or count < FEWEST_ROWS:
        return False
    # Words that recur from cell to cell, as titles do in names, can inform; one code cannot.
    codes = sum(" " not in cell and (cell.isascii() or len(cell) <= 6) for cell in profile.sample)
    return _says_number(spec.name, words) or codes >= 0.9 * len(profile.sample)


def is_named_as_id(name: str) -> bool:
    return _says_id(name, words := name_words(name)) or _says_number(name, words)


def _says_id(name: str, words: list[str]) -> bool:
    if _UNNAMED.fullmatch(name):
        return name.startswith("Unnamed: 0")
    if not words:
        return False
    last = words[-1]
    run_on = last.endswith("id") and not _ENGLISH_ID.search(last)
    return last in _ID_WORDS or words[0] == "id" or run_on or words == ["index"]


def _says_number(name: str, words: list[str]) -> bool:
    return bool(words) and (words[-1] in _NUMBER_WORDS or name.endswith(_NUMBER_ENDINGS))


def _named_id(name: str, words: list[str], distinct: int, count: int) -> bool:
    """An id that recurs often, such as a shop's, is a category instead."""
    mostly_distinct = distinct == count or (distinct >= 0.4 * count and distinct >= 20)
    return mostly_distinct and _says_id(name, words)


def _numbers_identify(name: str, words: list[str], numbers: Array) -> bool:
    count, span = len(numbers), float(numbers.max()) - float(numbers.min()) + 1
    says_id, says_number = _says_id(name, words), _says_number(name, words)
    if not (says_id or says_number):
        is_year = numbers.min() >= 1800 and numbers.max() <= 2100
        if not 0.9 * count <= span <= 3 * count or is_year or _QUANTITIES.intersection(words):
            return False
    distinct = len(np.unique(numbers))
    if says_id:
        return _named_id(name, words, distinct, count)
    if count < FEWEST_ROWS:
        return False
    if says_number:
        return distinct >= 0.95 * count or (distinct == span and distinct >= max(0.4 * count, 50))
    # So many draws from so narrow a range would repeat, had they been measured: by chance about
    # count² / (2 span) pairs would be equal.
    return distinct >= 0.95 * count and (distinct == span or count**2 / (2 * span) > 15)
