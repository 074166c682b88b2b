"""Write a table as CSV, xlsx or Parquet: batch by batch, atomically, and never over an input."""

import gzip
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import date, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import InputError
from foldwise.runtime.cell_text import TEXT, cell_text, column_text
from foldwise.runtime.cells import unused_name

Write = Callable[[pd.DataFrame], None]
SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL_LENGTH = 1_048_576, 16_384, 32_767
# A spreadsheet keeps 15 digits, and shows a number without padding zeros.
_SHEET_NUMBER = re.compile(r"(?=.{1,15}$)(?:0|-?[1-9]\d*|-?(?:0|[1-9]\d*)\.\d*[1-9])", re.ASCII)
USE_CSV = "Write to a .csv or .parquet file instead."


@contextmanager
def table_writer(path: Path, never_over: Iterable[object] = ()) -> Iterator[Write]:
    """Gives a function that adds a frame's rows. The file appears only if the block succeeds."""
    path = Path(path)
    open_format = _format_of(path)
    inputs = [Path(each) for each in never_over if isinstance(each, str | Path)]
    with _explained(path):
        if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
            raise InputError(f"The output {path} is the input.", "Choose another --output.")
        if path.exists() and not path.is_file():
            raise InputError(f"The output {path} is not a file.", "Choose another --output.")
        final = path.resolve()
        final.parent.mkdir(parents=True, exist_ok=True)
        draft = final.with_name(f".foldwise-{secrets.token_hex(6)}.part")
        try:
            with open_format(draft) as write:
                yield write
            with draft.open("rb+") as data:
                os.fsync(data.fileno())
            if final.exists():
                shutil.copymode(final, draft)
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}.",
            "Choose a folder that you may write to and that has room.",
        ) from None


def _format_of(path: Path) -> Callable[[Path], AbstractContextManager[Write]]:
    formats: dict[str, Callable[[Path], AbstractContextManager[Write]]] = {
        ".csv": _delimited,
        ".csv.gz": partial(_delimited, packed=True),
        ".tsv": partial(_delimited, delimiter="\t"),
        ".xlsx": _workbook,
        ".parquet": _parquet,
    }
    for suffix, open_format in formats.items():
        if path.name.lower().endswith(suffix):
            return open_format
    problem = f"The name of the output {path} does not say its format."
    raise InputError(problem, f"End it with one of: {', '.join(formats)}.")


@contextmanager
def _delimited(path: Path, delimiter: str = ",", packed: bool = False) -> Iterator[Write]:
    """UTF-8, with quotes only where needed. Arrow's own writer would quote every text."""
    quote, nothing, between, end = (pa.scalar(s, TEXT) for s in ('"', "", delimiter, "\n"))

    def quoted(text: pa.Array) -> pa.Array:
        needs = pc.match_substring_regex(text, f'["\r\n{delimiter}]')
        if not needs.true_count:
            return text
        doubled = pc.replace_substring(text, '"', '""')
        return pc.if_else(needs, pc.binary_join_element_wise(quote, doubled, quote, nothing), text)

    def lines(columns: list[pa.Array]) -> pa.Buffer:
        rows = pc.binary_join_element_wise(*columns, between, null_handling="replace")
        rows = pc.binary_join_element_wise(rows, nothing, end)
        return rows.buffers()[2].slice(0, pc.sum(pc.binary_length(rows)).as_py())

    with (
        path.open("wb") as file,
        gzip.GzipFile("", "wb", 4, file) if packed else nullcontext(file) as data,
    ):

        def write(frame: pd.DataFrame) -> None:
            if not data.tell():
                data.write(lines([quoted(pa.array([str(name)], TEXT)) for name in frame.columns]))
            if len(frame):
                texts = ((column_text(cells), cells.dtype.kind) for _, cells in frame.items())
                data.write(lines([t if kind in "iuf" else quoted(t) for t, kind in texts]))

        yield write


@contextmanager
def _parquet(path: Path) -> Iterator[Write]:
    import pyarrow.parquet  # slow to import, and seldom needed

    writers: list[pyarrow.parquet.ParquetWriter] = []

    def write(frame: pd.DataFrame) -> None:
        columns: dict[str, pa.Array] = {}
        for place, (name, cells) in enumerate(frame.items()):
            columns[unused_name(str(name) or f"Unnamed: {place}", columns)] = _arrow_column(cells)
        table = pa.table(columns)
        if not writers:
            writers.append(pyarrow.parquet.ParquetWriter(path, table.schema))
        try:
            writers[0].write_table(table.cast(writers[0].schema))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            problem = f"A column changes its type far down the table: {error}"
            raise InputError(problem, "Write to a .csv file instead.") from None

    try:
        yield write
    finally:
        for writer in writers:
            writer.close()


def _arrow_column(cells: pd.Series) -> pa.Array:
    """A column of several kinds of value becomes text, as a Parquet column has one type."""
    try:
        values = pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return column_text(cells)
    return values.cast(TEXT) if pa.types.is_null(values.type) else values


@contextmanager
def _workbook(path: Path) -> Iterator[Write]:
    import xlsxwriter  # slow to import, and seldom needed

    with TemporaryDirectory(dir=path.parent, prefix=".foldwise-") as scratch:
        settings = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(path, settings)
        sheet = _Sheet(book)
        try:
            yield sheet.write
        finally:
            try:
                book.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise OSError(str(error)) from None


class _Sheet:
    """Each cell is written by its kind, so no text can become a formula or a link."""

    def __init__(self, book: Any) -> None:
        self.sheet, self.row = book.add_worksheet(), 0
        self.day = book.add_format({"num_format": "yyyy-mm-dd"})
        self.moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self.sheet.freeze_panes(1, 0)

    def write(self, frame: pd.DataFrame) -> None:
        if max(self.row, 1) + len(frame) > SHEET_ROWS or frame.shape[1] > SHEET_COLUMNS:
            problem = f"A sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns at most."
            raise InputError(problem, USE_CSV)
        if not self.row:
            self.sheet.set_column(0, frame.shape[1] - 1, 18)
            for column, name in enumerate(frame.columns):
                self._text(column, str(name))
            self.row = 1
        for cells in zip(*map(_sheet_values, (cells for _, cells in frame.items())), strict=True):
            for column, cell in enumerate(cells):
                self._cell(column, cell)
            self.row += 1

    def _cell(self, column: int, cell: Any) -> None:
        if not (text := cell_text(cell)):
            return
        if isinstance(cell, bool):
            self.sheet.write_boolean(self.row, column, cell)
        elif isinstance(cell, int | float) and abs(cell) < (1e15 if type(cell) is int else 1e308):
            self.sheet.write_number(self.row, column, cell)
        elif isinstance(cell, date) and cell.year > 1900 and not getattr(cell, "tzinfo", None):
            timed = isinstance(cell, datetime) and " " in text
            self.sheet.write_datetime(self.row, column, cell, self.moment if timed else self.day)
        else:
            self._text(column, text)

    def _text(self, column: int, text: str) -> None:
        if len(text) > SHEET_CELL_LENGTH:
            problem = f"Row {self.row + 1:,} has a cell of more than {SHEET_CELL_LENGTH:,} letters."
            raise InputError(problem, USE_CSV)
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would pass this on as markup, but escapes it when it comes in pieces.
            self.sheet.write_rich_string(self.row, column, text[0], text[1], text[2:])
        else:
            self.sheet.write_string(self.row, column, text)


def _sheet_values(cells: pd.Series) -> list[Any]:
    """A column of text becomes numbers if a spreadsheet would show each as it was written."""
    values: list[Any] = cells.tolist()
    texts = [value for value in values if isinstance(value, str) and value]
    if cells.dtype == "str" and all(map(_SHEET_NUMBER.fullmatch, texts)):
        return [float(value) if isinstance(value, str) and value else None for value in values]
    return values
