"""Workbooks: xlsx, xls, xlsb and ods."""

import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, time
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum
from python_calamine import SheetTypeEnum as SheetType

from foldwise.core.errors import InputError, listed, unknown_name
from foldwise.core.findings import Finding
from foldwise.reading import limits
from foldwise.reading.sources.grid import Grid
from foldwise.reading.sources.header import SEARCHED_ROWS, head_rows, known_names
from foldwise.reading.sources.source import File, FileSource, Request, frame_of_values, sliced
from foldwise.reading.sources.xlsx_parts import SAVE_AS_CSV, SheetFacts, sheet_facts
from foldwise.runtime.cell_text import cell_text, fold

# The part that each kind of zipped workbook has.
KINDS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ParseError,
)


def workbook_kind(file: File) -> str | None:
    if file.start.startswith(b"\xd0\xcf\x11\xe0"):
        return "xls"
    if not file.start.startswith(b"PK\x03\x04"):
        return None
    try:
        with zipfile.ZipFile(file.path) as archive:
            return next((KINDS[name] for name in archive.namelist() if name in KINDS), None)
    except zipfile.BadZipFile:
        return "xlsx"  # most likely, and reading it will name the damage


class Workbook(FileSource):
    @staticmethod
    def recognises(file: File) -> bool:
        return workbook_kind(file) is not None

    def __init__(self, file: File, request: Request) -> None:
        super().__init__(file, kind := workbook_kind(file) or "xlsx", request)
        try:
            facts = self._facts(kind)
            with file.path.open("rb") as data, CalamineWorkbook.from_filelike(data) as book:
                sheet = self._choose_sheet(book, has_merges=kind != "ods")
                self.rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        except _DAMAGE as error:
            raise self.damaged("a workbook", error) from None
        self.layout["sheet"], self.facts = sheet.name, facts.get(sheet.name, SheetFacts())
        self.shown = self.facts.shown
        self.grid = Grid(self, _as_text(self.rows[: head_rows(request)]))
        if kind != "ods":
            _fill_merged(self.rows, sheet, self.grid.header.first_row - 1)

    def read(self) -> Iterator[pd.DataFrame]:
        first = self.grid.header.first_row
        cells = pd.DataFrame(self.rows[first - 1 :], columns=range(len(self.header)), dtype=object)
        [body] = self.grid.body(iter([cells.set_axis(cells.index + first)]))
        self._note_hidden(body.index)
        columns = [_values(cells.tolist()) for _, cells in body.items()]
        yield from sliced(frame_of_values(columns, body.index), self.request.whole)

    def _facts(self, kind: str) -> dict[str, SheetFacts]:
        if kind == "xls":
            return {}
        with zipfile.ZipFile(self.file.path) as archive:
            size = sum(part.file_size for part in archive.infolist())
            what = "bytes in an unpacked workbook"
            limits.refuse_past(limits.WORKBOOK_BYTES, size, what, SAVE_AS_CSV)
            return sheet_facts(archive) if kind == "xlsx" else {}

    def _note_hidden(self, numbers: pd.Index) -> None:
        rows = sorted(self.facts.hidden_rows.intersection(numbers))
        names = [n for at, n in enumerate(self.header) if n and at in self.facts.hidden_columns]
        hidden = {f"rows {listed(rows, 5)}": rows, f"columns {listed(names)}": names}
        if rows or names:
            message = (
                f"The sheet hides {' and '.join(what for what in hidden if hidden[what])}. They "
                "are read like the others; --where and --drop leave them out."
            )
            self.findings.append(Finding("hidden_cells", "note", message, names))

    def _choose_sheet(self, book: CalamineWorkbook, has_merges: bool) -> CalamineSheet:
        """The sheet that is named, else the visible one that best fits what is wanted."""

        def load(name: str) -> CalamineSheet:
            return book.get_sheet_by_name(name, load_merged_cells=has_merges)

        request, sheets = self.request, book.sheets_metadata
        names = [each.name for each in sheets if each.typ == SheetType.WorkSheet]
        if (given := request.options.sheet) is not None:
            by_spelling = {str(number): name for number, name in enumerate(names, 1)}
            by_spelling |= {fold(name): name for name in names}
            if fold(given) not in by_spelling:
                raise unknown_name("sheet", given, names)
            return load(by_spelling[fold(given)])
        if not names:
            raise InputError("The workbook has no sheet of cells.", "Check the path.")
        hidden = {each.name for each in sheets if each.visible != SheetVisibleEnum.Visible}
        loaded = list(map(load, [name for name in names if name not in hidden] or names))
        largest = max(sheet.height * sheet.width for sheet in loaded)

        def rank(sheet: CalamineSheet) -> tuple[int, bool, bool]:
            top = _as_text(sheet.to_python(nrows=SEARCHED_ROWS))
            named = max((known_names(row, request.wanted) for row in top), default=0)
            is_large = sheet.width > 1 and sheet.height * sheet.width >= largest / 10
            return named, is_large, sheet.name == (request.stored or {}).get("sheet")

        chosen = max(loaded, key=rank)
        others = [s.name for s in loaded if s is not chosen and min(s.height, s.width) > 1]
        others += [f"{name} (hidden)" for name in names if name in hidden - {chosen.name}]
        if others:
            message = f"Sheet '{chosen.name}' is read. --sheet chooses another: {listed(others)}."
            self.findings.append(Finding("other_sheets", "note", message))
        return chosen


def _as_text(rows: list[list[Any]]) -> list[list[str]]:
    return [[cell_text(cell) or "" for cell in row] for row in rows]


def _fill_merged(rows: list[list[Any]], sheet: CalamineSheet, first: int) -> None:
    """A cell merged down a column is the value of each row that it covers."""
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or []:
        if left == right and first <= top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]


def _values(cells: list[Any]) -> list[Any]:
    """A workbook stores a whole number as a float, a blank as "", and 25:30 as a day of 1900."""
    days = {cell.year for cell in cells if isinstance(cell, date)}
    if days == {1900} and time in map(type, cells):
        start = pd.Timestamp("1899-12-31")
        cells = [pd.Timestamp(c) - start if isinstance(c, date) else c for c in cells]
    return [int(c) if _is_whole(c) else None if c == "" else c for c in cells]


def _is_whole(cell: Any) -> bool:
    return type(cell) is float and cell.is_integer() and abs(cell) < 1e15
