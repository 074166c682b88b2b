"""How large a table may be. Reading in batches lifts the limits on rows, cells and bytes."""

from foldwise.core.errors import InputError

ROWS = 10_000_000
COLUMNS = 20_000
CELLS = 200_000_000
CELL_LENGTH = 1_000_000
LINE_LENGTH = 16_000_000
UNPACKED_BYTES = 2_000_000_000
# A workbook is held in memory as one rectangle, and a JSON array as one list.
WORKBOOK_CELLS = 25_000_000
WORKBOOK_BYTES = 1_000_000_000
JSON_ARRAY_BYTES = 200_000_000

SAMPLE_IT = "Use a sample of the rows or fewer columns; only 'foldwise predict' takes any length."


def refuse_past(limit: int, count: int, what: str, hint: str = SAMPLE_IT) -> None:
    if count > limit:
        raise InputError(f"The table is past the limit of {limit:,} {what}.", hint)


def check_width(columns: int) -> None:
    refuse_past(COLUMNS, columns, "columns", "Keep fewer columns, or check --delimiter.")


def check_shape(rows: int, columns: int) -> None:
    check_width(columns)
    refuse_past(ROWS, rows, "rows")
    refuse_past(CELLS, rows * columns, "cells")


def check_bytes(count: int) -> None:
    refuse_past(UNPACKED_BYTES, count, "bytes unpacked")


def check_cell_length(length: int) -> None:
    hint = "Shorten the longest cell, or look for a quotation mark that is never closed."
    refuse_past(CELL_LENGTH, length, "characters in a cell", hint)


def check_line_length(length: int) -> None:
    refuse_past(LINE_LENGTH, length, "characters in a line", "Save the table with a row a line.")
