"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum
from python_calamine import SheetTypeEnum as SheetType

from foldwise.core.errors import InputError, listed, unknown_name
from foldwise.core.findings import Finding
from foldwise.reading import limits
from foldwise.reading.grid import open_grid
from foldwise.reading.header import HEAD_ROWS, SEARCHED_ROWS, find_header, known_names
from foldwise.reading.records import native_column
from foldwise.reading.source import Request, Source, sliced
from foldwise.runtime.cell_text import cell_text, fold

# A cell that is only formatted closes its own tag, and takes no room.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')
SAVE_AS_CSV = "Save the sheet as CSV or Parquet, which may be larger."


def open_workbook(path: Path, request: Request) -> Source:
    try:
        _check_size(path)
        with path.open("rb") as data, CalamineWorkbook.from_filelike(data) as book:
            sheet, others = _choose_sheet(book, request)
            rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            f"{path} cannot be read as a workbook: {error}.",
            "Save it again as .xlsx or CSV. If it is a zip archive, unpack it.",
        ) from None
    given = max(request.options.header_row or 0, request.options.first_row or 0)
    header = find_header(_as_text(rows[: HEAD_ROWS + given]), request)
    _fill_merged(rows, sheet, header.first_row - 1)
    body = pd.DataFrame(
        rows[header.first_row - 1 :], columns=range(len(header.names)), dtype=object
    )
    body.index += header.first_row
    source = open_grid(iter([body]), header, request, {"format": "xlsx", "sheet": sheet.name})
    source.chunks = _native(source.chunks, request.whole)
    if others:
        message = f"Sheet '{sheet.name}' is read. --sheet chooses another: {listed(others)}."
        source.findings.append(Finding("other_sheets", "note", message))
    return source


def _check_size(path: Path) -> None:
    """One stray cell far from the table would make the sheet's rectangle exhaust the memory."""
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        limits.refuse_past(
            limits.WORKBOOK_BYTES, size, "bytes in an unpacked workbook", SAVE_AS_CSV
        )
        for name in archive.namelist():
            if "worksheets/" not in name or not name.endswith(".xml"):
                continue
            height = width = 0
            with archive.open(name) as part:
                tail = b""
                while block := part.read(2**22):
                    cells, tail = _FILLED_CELL.findall(tail + block), block[-200:]
                    height = max([height, *map(int, {row for _, row in cells})])
                    width = max([width, *map(_column_number, {column for column, _ in cells})])
                    limits.refuse_past(
                        limits.WORKBOOK_CELLS,
                        height * width,
                        f"cells in a sheet: one reaches row {height:,} and column {width:,}",
                        f"Delete any stray cells far from the table. {SAVE_AS_CSV}",
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _choose_sheet(book: CalamineWorkbook, request: Request) -> tuple[CalamineSheet, list[str]]:
    """The sheet to read, and the names of the others that may be tables."""
    sheets = [each for each in book.sheets_metadata if each.typ == SheetType.WorkSheet]
    names = [each.name for each in sheets]
    load = partial(book.get_sheet_by_name, load_merged_cells=True)
    if (given := request.options.sheet) is not None:
        by_spelling = {str(number): name for number, name in enumerate(names, 1)}
        by_spelling |= {fold(name): name for name in names}
        if fold(given) not in by_spelling:
            raise unknown_name("sheet", given, names)
        return load(by_spelling[fold(given)]), []
    visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible] or names
    if not visible:
        raise InputError("The workbook has no sheet of cells.", "Check the path.")
    loaded = [load(name) for name in visible]
    largest = max(sheet.height * sheet.width for sheet in loaded)

    def rank(sheet: CalamineSheet) -> tuple[int, bool, bool]:
        top = _as_text(sheet.to_python(nrows=SEARCHED_ROWS))
        named = max((known_names(row, request.wanted) for row in top), default=0)
        is_large = sheet.width > 1 and sheet.height * sheet.width >= largest / 10
        return named, is_large, sheet.name == (request.stored or {}).get("sheet")

    chosen = max(loaded, key=rank)
    return chosen, [s.name for s in loaded if s is not chosen and min(s.height, s.width) > 1]


def _as_text(rows: list[list[Any]]) -> list[list[str]]:
    return [[cell_text(cell) or "" for cell in row] for row in rows]


def _fill_merged(rows: list[list[Any]], sheet: CalamineSheet, first: int) -> None:
    """A cell merged down a column is the value of each row that it covers."""
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or []:
        if left == right and first <= top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]


def _native(chunks: Iterator[pd.DataFrame], whole: bool) -> Iterator[pd.DataFrame]:
    for chunk in chunks:
        columns = {place: _column(cells.tolist()) for place, cells in chunk.items()}
        yield from sliced(pd.DataFrame(columns).set_axis(chunk.index), whole)


def _column(cells: list[Any]) -> pd.Series:
    if all(isinstance(cell, str) for cell in cells):
        return pd.Series(cells, dtype="str")
    # A workbook stores every number as a float.
    values = [None if cell == "" else cell for cell in cells]
    values = [
        int(v) if type(v) is float and v.is_integer() and abs(v) < 1e15 else v for v in values
    ]
    return native_column(values, set(map(type, values)))
