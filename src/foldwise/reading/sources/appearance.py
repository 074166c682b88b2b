"""Rough looks at cells, for telling names, units and notes from values before any is typed."""

import re
from collections import Counter
from functools import cached_property

from foldwise.runtime.cell_text import MARKERS
from foldwise.runtime.dates import MONTHS
from foldwise.runtime.numerals import CURRENCY, MINUS

_VALUE = re.compile(
    rf"""[{MINUS}{CURRENCY}\\+(<>=≤≥~'￥－ .,]*\d[\d.,:/'’ \xa0\u202f+eTZ年月日．，]*
        (?:[{CURRENCY}%％)' ]*|\ [^\W\d]{{1,6}})
      | -?[\d.,]+e-\d+ | \d{{1,4}}-\d\d?-\d[-\d:.+\ TZ]*
      | (?:\d\d?[-\ ])?(?:{"|".join(MONTHS)})\.?[-\ ]\d[\d,:\ ]*""",
    re.VERBOSE | re.IGNORECASE,
)
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_BAND = re.compile(r"\d+ ?[-–~] ?\d+|\d+\+|\d{1,4}([-/.])\d\d?\1\d{1,4}")
_CODED = re.compile(r"[\d@]")
# Enough of a column to tell what it holds.
SAMPLED = 60


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date."""
    return len(cell) < 50 and _VALUE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return cell not in MARKERS and cell not in ("-", ".", "inf", "-inf") and not is_value(cell)


class CellsBelow:
    """The cells under a row that may hold the names."""

    def __init__(self, cells: list[str]) -> None:
        self.cells = [cell for cell in cells if cell not in MARKERS]
        self.sample = self.cells[-SAMPLED:]
        self.valued = sum(map(is_value, self.sample)) >= max(0.6 * len(self.sample), 1)

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.cells)

    @property
    def distinct(self) -> bool:
        return len(self.counts) == len(self.cells)

    @property
    def repeats(self) -> bool:
        return len(self.counts) <= len(self.cells) / 2

    def is_band(self, cell: str) -> bool:
        """Whether a cell such as 20-24, 100+ or a date stands above plain numbers, as a name."""
        return bool(_BAND.fullmatch(cell)) and sum(map(bool, map(_BAND.fullmatch, self.cells))) <= 1

    def is_stray_word(self, cell: str) -> bool:
        return (is_word(cell) or self.is_band(cell)) and self.counts[cell] <= 1

    def vote(self, cell: str) -> int:
        """Above 0 if `cell` looks like this column's name, and -1 if like one of its values."""
        if cell in MARKERS or not self.cells:
            return 0
        if self.valued:
            if is_value(cell) and not self.is_band(cell):
                return 0 if self._is_unusual(cell) else -1
            return 2 if self.is_stray_word(cell) else 0
        if cell in self.counts:
            return -1
        if all(map(_CODED.search, self.sample)):
            shape = re.sub(r"\d+", "0", cell)
            alike = "@" in cell or any(shape == re.sub(r"\d+", "0", c) for c in self.sample)
            return -1 if alike else 1
        return int(self.repeats)

    def _is_unusual(self, cell: str) -> bool:
        """A whole number above fractions, or far from the numbers below it."""
        numbers = [float(each) for each in self.cells if _PLAIN.fullmatch(each)]
        if not cell.isdecimal() or len(numbers) < 5:
            return False
        low, high = min(numbers), max(numbers)
        fractions = all("." in each for each in self.sample)
        return fractions or not 2 * low - high <= float(cell) <= 2 * high - low
