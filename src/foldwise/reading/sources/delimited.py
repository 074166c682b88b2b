"""CSV and its kin."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.reading import limits
from foldwise.reading.sources.appearance import is_value
from foldwise.reading.sources.csv_text import (
    Records,
    first_records,
    is_wrapped,
    open_quote,
    parse,
    uncommented,
    unpadded,
    unwrapped,
)
from foldwise.reading.sources.grid import Grid
from foldwise.reading.sources.header import HEAD_ROWS, head_rows, known_names, trimmed
from foldwise.reading.sources.source import File, Request
from foldwise.reading.sources.text_files import TextSource, whole_lines
from foldwise.runtime.cell_text import TEXT, as_mask, as_str

# On a tie the comma loses: it may be a decimal mark.
DELIMITERS = "\t;|,"
HEAD_CHARACTERS = 1_000_000
BLOCK_CHARACTERS = 8_000_000


class Delimited(TextSource):
    is_csv = True

    @staticmethod
    def recognises(file: File) -> bool:
        return True

    def __init__(self, file: File, request: Request) -> None:
        super().__init__(file, "csv", request)
        with self.open() as stream:
            start = whole_lines(stream, HEAD_CHARACTERS).removeprefix("\ufeff")
        if start.count("\0") > len(start) / 4:
            raise InputError(
                f"{self.name} does not read as {self.layout['encoding']} text.",
                "If it is a table, name its encoding, such as --encoding utf-16-le.",
            )
        self.is_wrapped = is_wrapped(start)
        start = unwrapped(start) if self.is_wrapped else start
        given, count = request.options.delimiter, head_rows(request)
        heads = {
            each: first_records(start, each, count) for each in given or DELIMITERS if each in start
        }
        self.delimiter = self.layout["delimiter"] = given or _choose_delimiter(
            heads, start, request
        )
        start = uncommented(start) if self.delimiter == " " else start
        is_parsed = self.delimiter in heads and self.delimiter != " "
        head = heads[self.delimiter] if is_parsed else first_records(start, self.delimiter, count)
        self.grid = Grid(self, head)
        if request.whole:
            limits.check_shape(self.lines - 1, len(self.header))
        # The count of cells in each row that has values past the last column.
        self.too_long: dict[int, int] = {}

    def read(self) -> Iterator[pd.DataFrame]:
        left_out: list[int] = []
        padded: list[int] = []
        for batch in self.grid.body(self._blocks()):
            uneven = batch[0][batch.index.isin(self.grid.uneven)] if self.grid.uneven else None
            if uneven is not None:
                leaves = uneven.str.startswith("# ") | self.request.options.skip_ragged
                left_out += uneven.index[leaves].tolist()
                padded += (kept := uneven.index[~leaves].tolist())
                if long := [number for number in kept if number in self.too_long]:
                    raise self._too_long(long[0])
                batch = batch.drop(index=uneven.index[leaves]) if leaves.any() else batch
            yield batch
        for numbers, outcome in (
            (left_out, "They are left out."),
            (
                padded,
                "They are read from the left, with blanks at the end, so a lost or stray "
                "delimiter puts values in the wrong column; --skip-ragged leaves them out.",
            ),
        ):
            if numbers:
                message = f"Rows with another number of cells: {listed(numbers, 5)}. {outcome}"
                self.findings.append(Finding("ragged_rows", "warning", message))

    def _too_long(self, number: int) -> InputError:
        return InputError(
            f"Row {number:,} has {self.too_long[number]:,} cells, but the table has "
            f"{len(self.header):,} columns.",
            f"Put quotes around cells that hold {self.delimiter!r}, leave such rows out with "
            "--skip-ragged, or correct the reading with --delimiter or --header-row.",
        )

    def _blocks(self) -> Iterator[pd.DataFrame]:
        number, last = 1, self.request.options.last_row
        # Each block costs something for each column, so a wide table's blocks are longer.
        size = BLOCK_CHARACTERS * (1 + len(self.header) // 1000)
        with self.open() as stream:
            while number <= (last or number) and (text := whole_lines(stream, size)):
                text = uncommented(text) if number == 1 and self.delimiter == " " else text
                groups = self._whole_records(
                    unwrapped(text) if self.is_wrapped else text, stream, number
                )
                # A title's group has no row of the table, and need not be made a frame.
                first = self.grid.header.first_row - number
                below = [each for each in groups if (each.places >= first).any()] or groups[:1]
                frames = [self._at_width(cells, places + number) for places, cells in below]
                yield pd.concat(frames).sort_index() if frames[1:] else frames[0]
                number += sum(len(group.places) for group in groups)

    def _whole_records(self, text: str, stream: TextIO, first: int) -> list[Records]:
        """The records of `text`, which is read on in `stream` if it ends inside a quoted cell."""
        text, length = unpadded(text, self.delimiter), self.grid.header.row_length
        groups = parse(text, self.delimiter, length)
        if '"' not in text or _has_a_line_each(text, sum(len(each.places) for each in groups)):
            return groups
        if not (found := open_quote(text, self.delimiter)):
            return groups
        place, is_last = found
        may_close = is_last and len(text) - place < limits.LINE_LENGTH
        # Doubling the open cell keeps the passes few.
        if may_close and (more := whole_lines(stream, max(len(text) - place, len(text) // 8))):
            return self._whole_records(text + more, stream, first)
        before = parse(text[:place] + "x", self.delimiter, length)
        number = first + sum(len(group.places) for group in before) - 1
        if number > (self.request.options.last_row or number):
            return groups
        raise InputError(
            f"A quotation mark in row {number:,} opens a cell that is not closed.",
            'Close it, or put the cell in quotes with the mark doubled: "5"" disk".',
        )

    def _at_width(self, cells: pa.Table, numbers: np.ndarray) -> pd.DataFrame:
        """The records under the header, cut or padded to the table's width."""
        above = int(np.searchsorted(numbers, self.grid.header.first_row))
        cells, numbers, width = cells[above:], numbers[above:], len(self.header)
        if cells.num_columns not in (width, self.grid.header.row_length):
            self.grid.uneven.update(numbers.tolist())
        for count, spare in enumerate(cells.columns[width:], width + 1):
            long = numbers[as_mask(pc.not_equal(pc.utf8_trim_whitespace(spare), ""))].tolist()
            self.too_long |= dict.fromkeys(long, count)
            self.grid.uneven.update(long)
        blank = pa.repeat(pa.scalar("", TEXT), len(numbers))
        columns = (cells.columns + [blank] * width)[:width] if len(numbers) else [blank] * width
        arrays = {place: as_str(column) for place, column in enumerate(columns)}
        return pd.DataFrame(arrays, index=numbers, copy=False)


def _has_a_line_each(text: str, records: int) -> bool:
    lines = text.count("\n") + (not text.endswith(("\n", "\r")))
    if "\r" in text:
        lines += text.count("\r") - text.count("\r\n")
    last_line = text[max(text.rfind(end, 0, -2) for end in "\r\n") + 1 :]
    return records == lines and last_line.count('"') % 2 == 0


def _choose_delimiter(heads: dict[str, list[list[str]]], text: str, request: Request) -> str:
    """The one that shows the most wanted names, then gives the most rows of one length."""
    if re.match(r'"[^"\n]*" "', text):
        return " "  # as R's write.table has it
    scores = {}
    for delimiter, head in heads.items():
        rows = [row for row in head if any(row) and not row[0].startswith("# ")]
        lengths = Counter(len(row) for row in rows if len(row) > 1)
        named = max((known_names(row, request.wanted) for row in rows[:30] if row[1:]), default=0)
        if lengths and (named or lengths.total() >= len(rows) / 3):
            usual = lengths.most_common(1)[0][0]
            fitting = sum(len(trimmed(row)) <= usual <= len(row) for row in rows)
            scores[delimiter] = (named, fitting / len(rows))
    stored = str((request.stored or {}).get("delimiter", ","))
    if len(request.wanted) == 1 and request.stored and stored not in heads:
        # New rows of a single column, where a comma is a decimal mark.
        return max(scores, key=scores.__getitem__) if any(s[0] for s in scores.values()) else stored
    if scores:
        return max(scores, key=scores.__getitem__)
    names, *rows = [
        trimmed(row) for row in first_records(uncommented(text), " ", HEAD_ROWS) if any(row)
    ] or [[]]
    # Row names have no name above them. Two words in every row are more often one cell.
    fits = {len(row) - len(names) for row in rows} in ({0}, {1}, set())
    has_columns = len(names) > 2 or (len(names) == 2 and all(all(map(is_value, r)) for r in rows))
    return " " if fits and has_columns and (rows or len(names) > 2) else stored
