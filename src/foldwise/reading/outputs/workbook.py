"""xlsx output, in which each cell is written by its kind."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.core.errors import InputError
from foldwise.reading.outputs.output import Output
from foldwise.runtime.cell_text import cell_text

SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL_LENGTH = 1_048_576, 16_384, 32_767
# A spreadsheet keeps 15 digits, and shows a number without padding zeros.
_SHEET_NUMBER = re.compile(r"(?=.{1,15}$)(?:0|-?[1-9]\d*|-?(?:0|[1-9]\d*)\.\d*[1-9])", re.ASCII)
USE_CSV = "Write to a .csv or .parquet file instead."


@contextmanager
def open_workbook(path: Path) -> Iterator[Output]:
    import xlsxwriter  # slow to import, and seldom needed

    settings = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    book = xlsxwriter.Workbook(path, settings)
    try:
        yield _Sheet(book)
    finally:
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise OSError(str(error)) from None


class _Sheet(Output):
    """Each cell is written by its kind, so no text can become a formula or a link."""

    def __init__(self, book: Any) -> None:
        self.sheet, self.row = book.add_worksheet(), 0
        self.day = book.add_format({"num_format": "yyyy-mm-dd"})
        self.moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self.duration = book.add_format({"num_format": "[h]:mm:ss"})
        self.sheet.freeze_panes(1, 0)

    def __call__(self, frame: pd.DataFrame, verbatim: int = 0) -> None:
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
        elif isinstance(cell, Decimal) and Decimal(f"{float(cell):.15g}") == cell:
            self.sheet.write_number(self.row, column, float(cell))
        elif isinstance(cell, timedelta) and cell >= timedelta(0):
            self.sheet.write_number(self.row, column, cell / timedelta(days=1), self.duration)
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
