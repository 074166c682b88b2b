"""CSV and TSV output: UTF-8, with quotes only where needed, and no text that a spreadsheet runs."""

import gzip
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, cast

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.reading.outputs.output import Output
from foldwise.runtime.cell_text import TEXT, bytes_of, column_text

# A formula that calls a function, or links to a program, a workbook or a sheet. +81 3 1234 5678,
# +1 (555) 010-0000 and @ann (work) do neither. A spreadsheet allows a space before the bracket.
ACTIVE_FORMULA = (
    r"(?s)^\s*(?:[=＝].*\pL[\w.]*\s*\(|[-+@－＋＠].*(?:\pL[\w.]*\(|\b[A-Z][A-Z.\d]+\s+\()"
    r"|[-+=@－＋＝＠].*(?:[\pL\d'\]]\s*![$\w']|\|.*'\s*!|'#\$?\w))"
)
_QUOTE, _APOSTROPHE, _NOTHING, _LINE_END = (pa.scalar(s, TEXT) for s in ('"', "'", "", "\n"))


@contextmanager
def open_delimited(path: Path, delimiter: str = ",", packed: bool = False) -> Iterator[Output]:
    with (
        path.open("wb") as file,
        gzip.GzipFile("", "wb", 4, file) if packed else nullcontext(file) as data,
    ):
        yield _Lines(cast(IO[bytes], data), delimiter)


class _Lines(Output):
    """Arrow's own writer would quote every text."""

    def __init__(self, data: IO[bytes], delimiter: str) -> None:
        self.data, self.delimiter = data, delimiter
        self.escaped: Counter[str] = Counter()

    def __call__(self, frame: pd.DataFrame, verbatim: int = 0) -> None:
        names = list(map(str, frame.columns))
        if not self.data.tell():
            header = (pa.array([name], TEXT) for name in names)
            self._write([self._cells(t, names[at], at >= verbatim) for at, t in enumerate(header)])
        columns = []
        for at, (_, cells) in enumerate(frame.items() if len(frame) else ()):
            text, is_number = column_text(cells), cells.dtype.kind in "iuf"
            columns.append(text if is_number else self._cells(text, names[at], at >= verbatim))
        if columns:
            self._write(columns)

    @property
    def findings(self) -> list[Finding]:
        count, names = self.escaped.total(), list(self.escaped)
        message = (
            f"{count:,} cell{'s' * (count > 1)} in {listed(names)} would run as a formula in a "
            "spreadsheet, and got a ' in front. An .xlsx or .parquet output keeps such text as is."
        )
        return [Finding("escaped_formulas", "warning", message, names)] if count else []

    def _cells(self, text: pa.Array, name: str, guard: bool) -> pa.Array:
        if guard and (active := pc.match_substring_regex(text, ACTIVE_FORMULA)).true_count:
            self.escaped[name] += active.true_count
            text = pc.if_else(
                active, pc.binary_join_element_wise(_APOSTROPHE, text, _NOTHING), text
            )
        needs = pc.match_substring_regex(text, f'["\r\n{self.delimiter}]')
        if not needs.true_count:
            return text
        doubled = pc.replace_substring(text, '"', '""')
        return pc.if_else(
            needs, pc.binary_join_element_wise(_QUOTE, doubled, _QUOTE, _NOTHING), text
        )

    def _write(self, columns: list[pa.Array]) -> None:
        between = pa.scalar(self.delimiter, TEXT)
        rows = pc.binary_join_element_wise(*columns, between, null_handling="replace")
        self.data.write(bytes_of(pc.binary_join_element_wise(rows, _NOTHING, _LINE_END)).data)
