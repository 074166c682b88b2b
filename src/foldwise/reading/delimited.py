"""CSV and its kin: the delimiter, and the records of the file as text."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.reading import limits
from foldwise.reading.grid import open_grid
from foldwise.reading.header import HEAD_ROWS, Header, find_header, known_names, trimmed
from foldwise.reading.source import Request, Source
from foldwise.reading.text_files import TextFile, whole_lines
from foldwise.runtime.cell_text import TEXT

# On a tie the comma loses: it may be a decimal mark.
DELIMITERS = "\t;|,"
HEAD_CHARACTERS = 1_000_000
BLOCK_CHARACTERS = 8_000_000
# The cell limit is checked on the cells themselves; this one stops a quote that never closes.
csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_LENGTH))


def open_delimited(file: TextFile, request: Request) -> Source:
    with file.open() as stream:
        start = whole_lines(stream, HEAD_CHARACTERS).removeprefix("\ufeff")
    if start.count("\0") > len(start) / 4:
        raise InputError(
            f"{file.path} does not read as {file.encoding} text.",
            "If it is a table, name its encoding, such as --encoding utf-16-le.",
        )
    options = request.options
    delimiter = options.delimiter or _choose_delimiter(start, request)
    given = max(options.header_row or 0, options.first_row or 0)
    head = _head(start, delimiter, HEAD_ROWS + given)
    limits.check_width(max(map(len, head), default=0))
    header = find_header(head, request)
    if request.whole:
        limits.check_shape(file.lines - 1, len(header.names))
    records = _Records(delimiter, header, request)
    layout = {"format": "csv", "encoding": file.encoding, "delimiter": delimiter}
    source = open_grid(records.chunks(file), header, request, layout, records.uneven)
    source.chunks = records.reported(source.chunks, source)
    return source


def _reader(lines: Iterator[str], delimiter: str, text: str, strict: bool = False) -> Any:
    padded = _is_padded(text, delimiter)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=strict)


def _is_padded(text: str, delimiter: str) -> bool:
    """Whether spaces come before a cell's opening quote, or are themselves the delimiter."""
    return delimiter == " " or f'{delimiter} "' in text


def _head(text: str, delimiter: str, rows: int) -> list[list[str]]:
    try:
        return list(islice(_reader(io.StringIO(text, newline=""), delimiter, text), rows))
    except csv.Error:
        limits.check_cell_length(len(text))
        raise


def _choose_delimiter(text: str, request: Request) -> str:
    """The one that shows the most wanted names, then gives the most rows of one length."""
    heads = {each: _head(text, each, HEAD_ROWS) for each in DELIMITERS if each in text}
    scores = {}
    for delimiter, head in heads.items():
        rows = [row for row in head if any(row)]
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
    spaced = {len(trimmed(row)) for row in _head(text, " ", HEAD_ROWS) if any(row)}
    return " " if len(spaced) == 1 and min(spaced) > 2 else stored


@dataclass
class _Records:
    """Reads the rows below the header, and keeps the numbers of those of another length."""

    delimiter: str
    header: Header
    request: Request
    uneven: set[int] = field(default_factory=set)
    left_out: list[int] = field(default_factory=list)
    kept_uneven: list[int] = field(default_factory=list)

    def chunks(self, file: TextFile) -> Iterator[pd.DataFrame]:
        number, last = self.header.first_row, self.request.options.last_row
        with file.open() as stream:
            start = whole_lines(stream, HEAD_CHARACTERS).removeprefix("\ufeff")
            lines = io.StringIO(start, newline="")
            for _ in islice(_reader(chain(lines, stream), self.delimiter, start), number - 1):
                pass
            text = lines.read() + whole_lines(stream, BLOCK_CHARACTERS)
            while True:
                frame, count = self._regular(text, number) or self._irregular(text, stream, number)
                yield frame
                number += count
                if (last and number > last) or not (text := whole_lines(stream, BLOCK_CHARACTERS)):
                    return

    def _regular(self, text: str, number: int) -> tuple[pd.DataFrame, int] | None:
        """Arrow's reading, if each line is one record of the usual length."""
        last_line = text[max(text.rfind(end, 0, -2) for end in "\r\n") + 1 :]
        if _is_padded(text, self.delimiter) or last_line.count('"') % 2:
            return None
        names = [str(place) for place in range(self.header.row_length)]
        data = text.encode()
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=names
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
            )
        except pa.ArrowInvalid:
            return None
        lines = text.count("\n") + (not text.endswith(("\n", "\r")))
        if "\r" in text:
            lines += text.count("\r") - text.count("\r\n")
        width = len(self.header.names)
        spare = (pc.max(pc.binary_length(column)).as_py() for column in table.columns[width:])
        if len(table) != lines or any(spare):
            return None
        blank = pa.repeat(pa.scalar("", TEXT), lines)
        columns = (table.columns + [blank] * width)[:width]
        return _frame(columns, pd.RangeIndex(number, number + lines)), lines

    def _irregular(self, text: str, stream: TextIO, first: int) -> tuple[pd.DataFrame, int]:
        """The csv module's reading, which goes on in `stream` to finish the last record."""
        lines = io.StringIO(text, newline="").readlines()
        count, width = len(lines), len(self.header.names)

        def all_lines() -> Iterator[str]:
            yield from lines[:count]
            for line in stream:
                lines.append(line)
                yield line

        reader = _reader(all_lines(), self.delimiter, text)
        rows, numbers, number = [], [], first
        while (start := reader.line_num) < count:
            try:
                row = next(reader)
                if reader.line_num > start + 1 or (row and row[-1].endswith(("\n", "\r"))):
                    spanned = lines[start : reader.line_num]
                    list(_reader(iter(spanned), self.delimiter, "".join(spanned), strict=True))
            except csv.Error:
                raise InputError(
                    f"A quotation mark in row {number:,} opens a cell that is not closed.",
                    'Close it, or put the cell in quotes with the mark doubled: "5"" disk".',
                ) from None
            if len(row) == width == self.header.row_length or self._mend(row, number):
                rows.append(row)
                numbers.append(number)
            number += 1
        cells = pa.array(rows, pa.list_(TEXT, width))
        columns = [pc.list_element(cells, place) for place in range(width)]
        return _frame(columns, pd.Index(numbers, dtype="int64")), number - first

    def _mend(self, row: list[str], number: int) -> bool:
        """Bring a record to the table's width, or say that it is no row of the table."""
        options, width, filled = self.request.options, len(self.header.names), len(trimmed(row))
        if not filled or number > (options.last_row or number):
            return False
        uneven = filled > width or len(row) not in (width, self.header.row_length)
        if uneven and (options.skip_ragged or row[0].startswith("# ")):
            self.left_out.append(number)
            return False
        if filled > width:
            raise InputError(
                f"Row {number:,} has {filled:,} cells, but the table has {width:,} columns.",
                f"Put quotes around cells that hold {self.delimiter!r}, leave such rows out with "
                "--skip-ragged, or correct the reading with --delimiter or --header-row.",
            )
        if uneven:
            self.uneven.add(number)
        row[:] = row[:width] + [""] * (width - len(row))
        return True

    def reported(self, chunks: Iterator[pd.DataFrame], source: Source) -> Iterator[pd.DataFrame]:
        for chunk in chunks:
            self.kept_uneven += chunk.index[chunk.index.isin(self.uneven)].tolist()
            yield chunk
        for numbers, outcome in (
            (self.left_out, "They are left out."),
            (
                self.kept_uneven,
                "They are read from the left, with blanks at the end, so a lost or stray "
                "delimiter puts values in the wrong column; --skip-ragged leaves them out.",
            ),
        ):
            if numbers:
                message = f"Rows with another number of cells: {listed(numbers, 5)}. {outcome}"
                source.findings.append(Finding("ragged_rows", "warning", message))


def _frame(columns: list[pa.Array], index: pd.Index) -> pd.DataFrame:
    cells = {place: pd.array(column, dtype="str") for place, column in enumerate(columns)}
    return pd.DataFrame(cells, index=index, copy=False)
