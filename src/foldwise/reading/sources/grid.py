"""The rows under a header, without those that are not rows of the table."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from foldwise.core.arrays import Array
from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.reading.sources.appearance import is_value, is_word
from foldwise.reading.sources.header import find_header
from foldwise.reading.sources.source import Source
from foldwise.reading.totals import TOTAL_LABEL, TOTALS
from foldwise.runtime.cell_text import as_mask, cell_text, column_text

_SUMMARY = re.compile(rf"(?:{TOTALS}|average|mean|計|平均) ?(?:[:：]|\(.*\))?", re.IGNORECASE)
_TOTAL = re.compile(rf"(?:{TOTALS}):?", re.IGNORECASE)
_NOTE = re.compile(
    r"[#*※©`(]|\w{1,4} = \w"
    r"|(?:sources?|(?:foot)?notes?|legend|key|quelle|注\d*|出典|資料)\s*[:：)）]",
    re.IGNORECASE,
)
FOOTER_ROWS = 500


class Grid:
    """Finds the header among a source's first rows, and then passes on the rows of the table."""

    def __init__(self, source: Source, head: list[list[str]]) -> None:
        self.source, self.request = source, source.request
        self.header = header = find_header(head, source.request)
        # The numbers of the rows that the source found to have another count of cells.
        self.uneven: set[int] = set()
        source.header = header.names
        source.findings += header.findings
        source.layout |= {"header_row": header.row, "first_row": header.first_row}
        if header.rows_below:
            source.layout["rows_below_header"] = header.rows_below
        if header.row is None:
            source.layout["names"] = [name for name in header.names if name]

    def body(self, chunks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """The last rows are held back until the file ends, since they may be its footer."""
        names, options = self.header.names, self.request.options
        held: list[pd.DataFrame] = []
        repeats: list[int] = []
        for chunk in chunks:
            chunk = chunk.loc[: options.last_row] if options.last_row else chunk
            chunk = without(chunk, rows_equal_to(chunk, [""] * len(names)))
            if self.header.row and any(map(is_word, names)) and len(names) > 1:
                again = rows_equal_to(chunk, names)
                repeats += chunk.index[again].tolist()
                chunk = without(chunk, again)
            held.append(chunk)
            while not self.request.whole and sum(map(len, held[1:])) > FOOTER_ROWS:
                yield held.pop(0)
        frame = pd.concat(held) if len(held) > 1 else held[0]
        held.clear()
        if repeats:
            message = f"Rows that repeat the header are skipped: {listed(repeats, 5)}."
            self.source.findings.append(Finding("skipped_rows", "note", message))
        yield frame if options.last_row else self._without_footer(frame)

    def _without_footer(self, frame: pd.DataFrame) -> pd.DataFrame:
        tail = frame.iloc[-FOOTER_ROWS:]
        end = len(tail)
        totals: list[int] = []
        for at in reversed(range(len(tail))):
            cells, number = _cells(tail, at), int(tail.index[at])
            place, first = next(iter(cells.items()))
            follows_gap = at > 0 and number - tail.index[at - 1] > 1
            if at > 1 and self._is_summary(frame, cells, follows_gap):
                if self.request.options.keep_totals:
                    break
                totals.append(number)
                end = at
            elif len(cells) == 1 and is_word(first):
                # A row with one cell is a note only where something sets it apart from the table.
                is_apart = follows_gap or number in self.uneven or _NOTE.match(first)
                if is_apart and (place <= 1 or place in self.header.valued):
                    end = at
            elif self._is_legend(cells, number):
                end = at if follows_gap and is_word(first) else end
            else:
                break
        else:
            return frame  # the table's own rows have one cell
        if end == len(tail):
            return frame
        keep = f"To keep them, add --last-row {tail.index[-1]}."
        if notes := [number for number in tail.index[end:] if number not in totals]:
            message = f"Notes under the table are skipped: rows {listed(notes, 5)}. {keep}"
            self.source.findings.append(Finding("skipped_rows", "note", message))
        if totals:
            message = f"Rows of totals are left out: {listed(sorted(totals), 5)}. {keep}"
            self.source.findings.append(Finding("totals_row", "warning", message))
        self.source.layout["last_row"] = int(tail.index[end - 1])
        return frame.iloc[: len(frame) - len(tail) + end]

    def _is_legend(self, cells: dict[int, str], number: int) -> bool:
        """Whether a row has neither the table's shape nor its values."""
        under_values = [cells[place] for place in self.header.valued if place in cells]
        is_misshapen = number in self.uneven or any(map(is_word, under_values))
        values = sum(map(is_value, under_values))
        return is_misshapen and values < max(len(self.header.valued) / 2, 1)

    def _is_summary(self, frame: pd.DataFrame, cells: dict[int, str], follows_gap: bool) -> bool:
        """Whether a row has only numbers beside a label that is no value of its column."""
        (place, label), *others = cells.items()
        # Among a few new rows, a lone "Average" is more likely a grade than a summary.
        exact = _SUMMARY if self.request.stored is None else _TOTAL
        is_apart = follows_gap or place in self.header.valued
        if not (exact.fullmatch(label) or (is_apart and re.search(TOTAL_LABEL, label))):
            return False
        if not others or any(is_word(cell) and not _SUMMARY.fullmatch(cell) for _, cell in others):
            return False
        text = pc.utf8_trim_whitespace(column_text(frame.iloc[:, place]))
        return place in self.header.valued or int(as_mask(pc.equal(text, label)).sum()) == 1


def rows_equal_to(frame: pd.DataFrame, cells: list[str]) -> Array:
    """The positions of the rows that hold just these cells, padding aside."""
    rows = np.arange(len(frame))
    for (_, column), cell in zip(frame.items(), cells, strict=True):
        if not len(rows):
            break
        column = column if len(rows) == len(frame) else column.iloc[rows]
        if not cell and column.dtype.kind in "iufmM":
            rows = rows[column.isna().to_numpy()]
            continue
        text = column_text(column)
        rows = rows[as_mask(pc.equal(pc.utf8_trim_whitespace(text.fill_null("")), cell.strip()))]
    return rows


def without(frame: pd.DataFrame, rows: Array) -> pd.DataFrame:
    return frame.drop(index=frame.index[rows]) if len(rows) else frame


def _cells(frame: pd.DataFrame, at: int) -> dict[int, str]:
    texts = ((cell_text(cell) or "").strip() for cell in frame.iloc[at].tolist())
    return {place: text for place, text in enumerate(texts) if text}
