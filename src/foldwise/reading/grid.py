"""The rows under a header, without those that are not rows of the table."""

import re
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from foldwise.core.arrays import Array
from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.reading.evidence import is_word
from foldwise.reading.header import Header
from foldwise.reading.source import Request, Source
from foldwise.runtime.cell_text import as_mask, cell_text, column_text
from foldwise.runtime.numerals import read_numbers

TOTALS = r"(?:grand |sub-? ?)?totals?|sum|gesamt|summe|合計|総計|小計|総数"
_SUMMARY = re.compile(rf"(?:{TOTALS}|average|mean|計|平均) ?(?:[:：]|\(.*\))?", re.IGNORECASE)
_TOTAL = re.compile(rf"(?:{TOTALS}):?", re.IGNORECASE)
_NOTE = re.compile(r"[#*※©`(]|(?:sources?|notes?|注\d*|出典|資料)\s*[:：)）]", re.IGNORECASE)
FOOTER_ROWS = 30


def open_grid(
    chunks: Iterator[pd.DataFrame],
    header: Header,
    request: Request,
    layout: dict[str, Any],
    uneven: Collection[int] = (),
) -> Source:
    """`uneven` will hold the numbers of the rows that were short of cells."""
    layout = layout | {"header_row": header.row, "first_row": header.first_row}
    if header.rows_below:
        layout["rows_below_header"] = header.rows_below
    if header.row is None:
        layout["names"] = [name for name in header.names if name]
    source = Source(header.names, chunks, layout, list(header.findings))
    source.chunks = _body(chunks, header, request, source, uneven)
    return source


def rows_equal_to(frame: pd.DataFrame, cells: list[str]) -> Array:
    """The positions of the rows that hold just these cells, padding aside."""
    rows = np.arange(len(frame))
    for (_, column), cell in zip(frame.items(), cells, strict=True):
        if not len(rows):
            break
        text = column_text(column if len(rows) == len(frame) else column.iloc[rows])
        rows = rows[as_mask(pc.equal(pc.utf8_trim_whitespace(text.fill_null("")), cell.strip()))]
    return rows


def without(frame: pd.DataFrame, rows: Array) -> pd.DataFrame:
    return frame.drop(index=frame.index[rows]) if len(rows) else frame


def _body(
    chunks: Iterator[pd.DataFrame],
    header: Header,
    request: Request,
    source: Source,
    uneven: Collection[int],
) -> Iterator[pd.DataFrame]:
    """The last rows are held back until the file ends, since they may be its footer."""
    last_row = request.options.last_row
    held: list[pd.DataFrame] = []
    repeats: list[int] = []
    complete = True
    for chunk in chunks:
        chunk = chunk.loc[:last_row]
        chunk = without(chunk, rows_equal_to(chunk, [""] * len(header.names)))
        if header.row and any(map(is_word, header.names)) and len(header.names) > 1:
            again = rows_equal_to(chunk, header.names)
            repeats += chunk.index[again].tolist()
            chunk = without(chunk, again)
        if not request.whole and len(chunk) > FOOTER_ROWS and held:
            yield pd.concat(held)
            held, complete = [], False
        held.append(chunk)
    frame = pd.concat(held) if len(held) > 1 else held[0]
    held.clear()
    if repeats:
        message = f"Rows that repeat the header are skipped: {listed(repeats, 5)}."
        source.findings.append(Finding("skipped_rows", "note", message))
    if not last_row:
        frame = _without_footer(frame, header, request, source, uneven)
    if complete and request.stored is None:
        frame = _without_sums(frame, header, request, source)
    yield frame


def _cells(frame: pd.DataFrame, at: int) -> dict[int, str]:
    texts = ((cell_text(cell) or "").strip() for cell in frame.iloc[at].tolist())
    return {place: text for place, text in enumerate(texts) if text}


def _without_footer(
    frame: pd.DataFrame, header: Header, request: Request, source: Source, uneven: Collection[int]
) -> pd.DataFrame:
    tail = frame.iloc[-FOOTER_ROWS:]
    end = len(tail)
    totals: list[int] = []
    # Among a few new rows, a lone "Average" is more likely a grade than a summary.
    summary = _SUMMARY if request.stored is None else _TOTAL
    for at in reversed(range(len(tail))):
        cells, number = _cells(tail, at), int(tail.index[at])
        place, first = next(iter(cells.items()))
        if at > 1 and summary.fullmatch(first) and _is_summary(frame, cells, header):
            totals.append(number)
            end = at
        elif len(cells) == 1 and is_word(first):
            # A row with one cell is a note only where something sets it apart from the table.
            set_apart = number - tail.index[at - 1] > 1 or number in uneven
            if place <= 1 and (set_apart or _NOTE.match(first)):
                end = at
        else:
            break
    else:
        return frame  # the table's own rows have one cell
    if end == len(tail):
        return frame
    keep = f"To keep them, add --last-row {tail.index[-1]}."
    if notes := [number for number in tail.index[end:] if number not in totals]:
        message = f"Notes under the table are skipped: rows {listed(notes, 5)}. {keep}"
        source.findings.append(Finding("skipped_rows", "note", message))
    if totals:
        message = f"Rows of totals are left out: {listed(sorted(totals), 5)}. {keep}"
        source.findings.append(Finding("totals_row", "warning", message))
    source.layout["last_row"] = int(tail.index[end - 1])
    return frame.iloc[: len(frame) - len(tail) + end]


def _is_summary(frame: pd.DataFrame, cells: dict[int, str], header: Header) -> bool:
    """Whether a row has only numbers beside its label, and the label is no value of its column."""
    (place, label), *others = cells.items()
    if not others or any(is_word(cell) and not _SUMMARY.fullmatch(cell) for _, cell in others):
        return False
    text = pc.utf8_trim_whitespace(column_text(frame.iloc[:, place]))
    return place in header.valued or int(as_mask(pc.equal(text, label)).sum()) == 1


def _without_sums(
    frame: pd.DataFrame, header: Header, request: Request, source: Source
) -> pd.DataFrame:
    """Without a first or last row that holds the sums of the others, whatever its label."""
    options = request.options
    for at, given, option in ((-1, options.last_row, "last"), (0, options.first_row, "first")):
        if not given and len(frame) >= 8 and _holds_sums(frame, at, header.valued):
            number = int(frame.index[at])
            message = (
                f"Row {number} holds the sums of the other rows and is left out. "
                f"To keep it, add --{option}-row {number}."
            )
            source.findings.append(Finding("totals_row", "warning", message))
            frame = frame.iloc[:-1] if at else frame.iloc[1:]
            source.layout[f"{option}_row"] = int(frame.index[at])
    return frame


def _holds_sums(frame: pd.DataFrame, at: int, valued: list[int]) -> bool:
    row = read_numbers(column_text(frame.iloc[at].astype(object)))
    others = frame.iloc[:-1] if at else frame.iloc[1:]
    places = [place for place in valued if np.isfinite(row[place]) and row[place]][:20]
    matches = 0
    for place in places:
        cells = others.iloc[:, place]
        # A sum towers over its parts, which a few of them show without reading the column.
        if abs(row[place]) / 2 > np.abs(_finite(cells.iloc[:200])).max():
            parts = _finite(cells)
            is_sum = np.isclose((parts / row[place]).sum(), 1, rtol=1e-4)
            matches += bool(is_sum and np.count_nonzero(parts) >= 7)
    return matches >= max(1, min(2, len(places)))


def _finite(cells: pd.Series) -> Array:
    return np.nan_to_num(read_numbers(column_text(cells)), posinf=0, neginf=0)
