"""Find the names among the first rows of a text file or a sheet."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate, pairwise, takewhile
from statistics import median
from typing import Any

from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.reading.sources.appearance import CellsBelow, is_value, is_word
from foldwise.reading.sources.source import Request
from foldwise.runtime.cell_text import name_key

HEAD_ROWS = 500
# Names are looked for among this many rows that are nearly as wide as the table.
SEARCHED_ROWS = 30
BRACKETED = re.compile(r"[(\[（].*[)\]）]")
_MADE_UP = re.compile(r"(?:Column|Columna|Colonn[ae]|Spalte|Столбец|列|Unnamed:|[fF]ield|_c) ?\d+")
# A blank, a unit in brackets, the date in a title, or a name that a program made up.
_UNLIKE_A_NAME = re.compile(
    rf"^(?:{BRACKETED.pattern}|{_MADE_UP.pattern})?$|\D\d{{4}}[-/]\d\d?[-/]\d"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
Row = list[str]


@dataclass(frozen=True)
class Header:
    """`row` and `first_row` count from 1. `row_length` is the usual count of cells in a record,
    and `valued` the positions of the columns that hold numbers or dates.
    """

    names: Row
    row: int | None
    first_row: int
    row_length: int
    valued: list[int]
    rows_below: int = 0
    findings: list[Finding] = field(default_factory=list)


def head_rows(request: Request) -> int:
    """How many rows `find_header` is to be given."""
    return HEAD_ROWS + max(request.options.header_row or 0, request.options.first_row or 0)


def trimmed(row: Row) -> Row:
    end = len(row)
    while end and not row[end - 1].strip():
        end -= 1
    return row[:end]


def known_names(row: Row, wanted: list[str]) -> int:
    return len(_folded(tuple(wanted)).intersection(map(name_key, row))) if wanted else 0


@lru_cache(maxsize=1)
def _folded(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(name_key, names))


def find_header(head: list[Row], request: Request) -> Header:
    """The header that the options give, or that the first rows show."""
    options = request.options
    top = _Head(head[: options.last_row])
    if not top.filled:
        raise InputError("The file holds no table: it is empty.", "Check the path, or save again.")
    stored = request.stored or {}
    if options.header_row:
        if options.header_row - 1 not in top.filled:
            problem = f"Row {options.header_row} is empty or past the end, so it holds no names."
            raise InputError(problem, "Give --header-row the row's number, counted from 1.")
        return top.headed(options.header_row - 1, request)
    if request.stored is not None and (at := top.row_with(request.wanted)) is not None:
        return top.headed(at, replace(request, options=options.model_copy(update={"names": ()})))
    if stored.get("names") and list(options.names) in ([], stored["names"]):
        return top.headless(_stored_names(stored, top.length), request)
    if options.no_header or options.names:
        return top.headless(list(options.names), request)
    return top.headed(top.row_of_names(request), request)


def _stored_names(stored: dict[str, Any], width: int) -> Row:
    """New rows for a table without a header come with the target's column or without it."""
    names: Row = stored["names"]
    return [n for n in names if n != stored.get("target")] if width < len(names) else names


class _Head:
    """The first rows, with what the lower of them show of each column."""

    def __init__(self, head: list[Row]) -> None:
        self.head = head
        self.rows = [[cell.strip() for cell in row] for row in head]
        self.filled = [at for at, row in enumerate(self.rows) if any(row)]
        self.lower = [self.rows[at] for at in self.filled[len(self.filled) // 2 :]]
        lengths = Counter(map(len, self.lower))
        self.length = max(lengths, key=lambda length: (lengths[length], length), default=0)
        self.used = {p for row in self.lower for p, cell in enumerate(row[: self.length]) if cell}
        self.wide = [at for at in self.filled if self._is_wide(self.rows[at])] or self.filled
        self._columns: list[CellsBelow] = []
        self._columns_from = -1

    def _is_wide(self, row: Row) -> bool:
        if row[0].startswith(("# ", "% ", "sep=")) and len(row) != self.length:
            return False
        # An index column has no name, so a blank first cell counts as filled.
        count = sum(map(bool, row)) + (0 in self.used and not row[0])
        return count >= max(min(2, len(self.used)), 0.6 * len(self.used))

    def columns(self, below: int) -> list[CellsBelow]:
        """What the rows under row `below` hold, but for repeats of that row."""
        if self._columns_from != below:
            rows = [self.rows[at] for at in self.filled if at > below]
            rows = [row for row in rows if row != self.rows[below] or not all(map(is_word, row))]
            cells = ([row[p] for row in rows if p < len(row)] for p in range(self.length))
            self._columns, self._columns_from = [CellsBelow(each) for each in cells], below
        return self._columns

    def row_with(self, wanted: list[str]) -> int | None:
        counts = {at: known_names(self.rows[at], wanted) for at in self.filled[: 3 * SEARCHED_ROWS]}
        best = max(counts, key=counts.__getitem__)
        return best if counts[best] and counts[best] >= len(wanted) / 4 else None

    def row_of_names(self, request: Request) -> int:
        before = request.options.first_row or len(self.rows) + 1
        wide = [at for at in self.wide[:SEARCHED_ROWS] if at + 1 < before] or self.wide[:1]
        first, columns = wide[0], self.columns(wide[0])
        candidates = [first] if self._reads_as_names(first, request.wanted) else []
        valued = [place for place, column in enumerate(columns) if column.valued]
        rows_of_values = 0
        for at in wide[1:]:
            cells = [(self.rows[at][p], columns[p]) for p in valued if p < len(self.rows[at])]
            others = [cell for cell, column in cells if not column.is_band(cell)]
            unlike_names = len(others) - sum(map(is_word, others))
            if not any(map(is_value, others)) and unlike_names < len(cells) / 2:
                if not rows_of_values or self._follows_gap(at) or not candidates:
                    candidates.append(at)
            elif (rows_of_values := rows_of_values + 1) > 5:
                break
        if wide[1:] and not valued and all(map(_MADE_UP.fullmatch, self.rows[first])):
            pairs = zip(self.rows[wide[1]], columns, strict=False)
            is_stray = all(column.is_stray_word(cell) for cell, column in pairs)
            candidates += wide[1:2] if is_stray and any(each.repeats for each in columns) else []
        if candidates:
            best = max(candidates, key=lambda at: self._rank(at, request.wanted))
            if first in candidates or self._rank(best, []) > self._rank(first, []):
                return best
        raise InputError(
            f"Row {first + 1} holds values, not names ({listed(self.rows[first], 5):.100}), "
            "so the file seems to have no header.",
            f"Name its {self.length} columns with --names a,b,c, or add --no-header to call them "
            f"column_1 to column_{self.length}. If that row is the header, add "
            f"--header-row {first + 1}.",
        )

    def _follows_gap(self, at: int) -> bool:
        return at > 0 and not any(self.rows[at - 1])

    def _rank(self, at: int, wanted: list[str]) -> tuple[int, bool, bool, int]:
        row = self.rows[at]
        names = {cell for cell in row if not _UNLIKE_A_NAME.search(cell)}
        is_wanted = bool(known_names(row, wanted))
        return len(names), is_wanted, self._follows_gap(at), -sum(map(is_value, row))

    def _reads_as_names(self, at: int, wanted: list[str]) -> bool:
        row = self.rows[at]
        pairs = list(zip(row, self.columns(at), strict=False))
        if known_names([cell for cell, column in pairs if column.is_stray_word(cell)], wanted):
            return True
        numbers = [cell for cell, column in pairs if column.valued and is_value(cell)]
        counted = _is_sequence(numbers)
        votes = [column.vote(cell) for cell, column in pairs]
        if counted:
            others = [v for v, (cell, _) in zip(votes, pairs, strict=True) if not is_value(cell)]
            typical = votes.count(-1) == len(votes)
            return -1 not in others and (sum(others) > 0 or not typical or len(numbers) > 5)
        for_names = sum(vote for vote in votes if vote > 0)
        if not for_names and any(map(is_value, row)):
            return False
        return -1 not in votes or for_names > 2 * votes.count(-1)

    def _continues_header(self, at: int, columns: list[CellsBelow]) -> bool:
        """Whether a row under the names holds units or more names, and no values."""
        pairs = [pair for pair in zip(self.rows[at], columns, strict=False) if pair[0]]
        marks = [cell for cell, column in pairs if column.valued]
        texts = [(cell, column) for cell, column in pairs if not column.valued]
        if not marks or any(column.counts[cell] > 1 for cell, column in texts):
            return False
        if any(map(is_value, marks)):
            # Years under names that are blank or repeated, in columns that hold no years.
            above = [n for n, c in zip(self.rows[at - 1], columns, strict=False) if c.valued]
            is_unnamed = len(set(above) - {""}) < len(marks)
            below = (column.sample[-1] for _, column in pairs if column.valued)
            is_years = all(map(_YEAR.fullmatch, marks)) and not all(map(_YEAR.fullmatch, below))
            return is_unnamed and is_years and len(marks) > 1
        words = [cell for cell, column in pairs if column.valued and column.is_stray_word(cell)]
        if all(cell == "-" for cell, _ in texts):
            return bool(words) or set(marks) == {"-"}
        if len(words) == len(marks) and all(column.repeats for _, column in texts):
            return True
        return len(words) > max(1, len(marks) / 2) or any(map(BRACKETED.fullmatch, words))

    def headed(self, at: int, request: Request) -> Header:
        columns, first_row = self.columns(at), request.options.first_row
        below: list[int] = []
        # Every new row gets a prediction, so only as many are skipped as in the training file.
        most = 4 if request.stored is None else request.stored.get("rows_below_header", 0)
        for later in [each for each in self.filled if each > at][:most]:
            if (first_row and later + 1 >= first_row) or not self._continues_header(later, columns):
                break
            below.append(later)
        names, findings = self._full_names(at, below), self._skipped(at, below)
        is_one_short = len(names) + 1 == self.length > 2 and self.length - 1 in self.used
        if is_one_short and names[-1] and columns[0].distinct:
            names = ["", *names]
            message = "The header is one name short, so the first column is read as row names."
            findings.append(Finding("ragged_rows", "warning", message))
        if given := list(request.options.names):
            names = _fitted(given, len(trimmed(names)), len(names))
        valued = [place for place, column in enumerate(columns[: len(names)]) if column.valued]
        first_row = first_row or max([at, *below]) + 2
        length = self.length if self.filled[-1] > at else len(names)
        # Rows that are all short of names are uneven; a header's trailing comma is not.
        length = max(length, len(trimmed(names)))
        return Header(names, at + 1, first_row, length, valued, len(below), findings)

    def headless(self, names: Row, request: Request) -> Header:
        first = self.wide[0]
        while first and len(row := self.rows[first - 1]) == self.length and any(map(is_value, row)):
            first -= 1
        used = max(self.used) + 1
        if names and not request.options.first_row and self._has_header(first, names):
            return self.headed(first, request)
        numbered = [f"column_{place + 1}" for place in range(used)]
        names = _fitted(names or numbered, used, self.length)
        valued = [place for place, column in enumerate(self.columns(first)) if column.valued]
        first_row = request.options.first_row or first + 1
        findings = self._skipped(first_row - 1, [])
        return Header(names, None, first_row, self.length, valued, 0, findings)

    def _has_header(self, at: int, names: Row) -> bool:
        """Whether names that the user gave replace a header, which must not become a row."""
        pairs = zip(self.rows[at], self.columns(at), strict=False)
        cells = [cell for cell, column in pairs if column.valued and cell]
        return known_names(self.rows[at], names) > len(names) / 2 or (
            len(cells) > 1 and all(map(is_word, cells))
        )

    def _full_names(self, at: int, below: list[int]) -> Row:
        """The row's names, where blank or repeated ones are told apart by the rows around it."""
        names = list(self.head[at])

        def padded(row: Row) -> Row:
            return (row + [""] * len(names))[: len(names)]

        under = [padded(self.rows[each]) for each in below]
        higher = takewhile(lambda row: sum(map(bool, row)) > 1, self.rows[:at][:-4:-1])
        above = [padded(row) for row in higher][::-1]
        places: dict[str, list[int]] = {}
        recurring, name = Counter(filter(None, under[0] if under else [])), ""
        for place, cell in enumerate(self.rows[at]):
            # A name spans the blanks to its right where the names under them recur.
            name = cell or (name if under and recurring[under[0][place]] > 1 else "")
            places.setdefault(name, []).append(place)
        for place in places.pop("", []):
            nearest = [row[place] for row in above if row[place]][-1:]
            names[place] = " ".join(nearest + [row[place] for row in under if row[place]])
        # A merged cell holds its text in its first column only.
        groups = [list(accumulate(row, _filled_or_left)) for row in above]
        for name, repeats in places.items():
            # Only the rows that tell these columns apart add to their names.
            over, beneath = (
                [row for row in rows if len({row[place] for place in repeats}) > 1]
                for rows in (groups, under)
            )
            for place in repeats if len(repeats) > 1 else []:
                parts = [*(row[place] for row in over), name, *(row[place] for row in beneath)]
                names[place] = " ".join(filter(None, parts))
        return names

    def _skipped(self, at: int, below: list[int]) -> list[Finding]:
        findings = []
        if above := [each for each in self.filled if each < at]:
            message = (
                f"Rows above the table are skipped: {self._quoted(above)}. "
                "--header-row says where the table starts."
            )
            findings.append(Finding("skipped_rows", "note", message))
        if below:
            message = (
                f"Rows under the names are read as units or more names: {self._quoted(below)}. "
                f"If they are values, add --first-row {below[0] + 1}."
            )
            findings.append(Finding("skipped_rows", "note", message))
        return findings

    def _quoted(self, rows: list[int]) -> str:
        return listed((f"{at + 1} ('{next(filter(None, self.rows[at])):.40}')" for at in rows), 3)


def _filled_or_left(left: str, cell: str) -> str:
    return cell or left


def _fitted(names: Row, used: int, length: int) -> Row:
    if not used <= len(names) <= max(length, used):
        raise InputError(
            f"There are {len(names)} names for {used} columns.",
            f"Give --names {used} names, separated by commas.",
        )
    return names + [""] * (length - len(names))


def _is_sequence(cells: Row) -> bool:
    """Whether numbers are such as name columns: 0, 1, 2, or years, or evenly rising steps."""
    if len(cells) < 2:
        return False
    if all(re.fullmatch(r"\d{4}[-/]\d\d([-/]\d\d)?", cell) for cell in cells):
        return len(cells) > 2 and all(a < b for a, b in pairwise(cells))
    if not all(re.fullmatch(r"\d{1,9}(\.\d+)?", cell) for cell in cells):
        return False
    numbers = [float(cell) for cell in cells]
    steps = [b - a for a, b in pairwise(numbers)]
    if all(number.is_integer() and 1800 <= number <= 2100 for number in numbers):
        return min(steps) > 0 or max(steps) < 0
    if len(cells) < 4:
        return set(steps) == {1} and numbers[0] <= 1
    return min(steps) > 0 and max(steps) - min(steps) <= median(steps) / 10
