"""Weka's ARFF: declared attributes, and then CSV."""

import re
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import InputError
from foldwise.reading import limits
from foldwise.reading.sources.csv_text import parse
from foldwise.reading.sources.source import File, Request
from foldwise.reading.sources.text_files import BLOCK, TextSource, whole_lines
from foldwise.runtime.cell_text import NO_TEXT
from foldwise.runtime.frames import arrow_frame

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:(['"])((?:\\.|(?!\1).)*)\1|([^\s{]+))\s*(.*)""", re.I)
_NO_RECORD = re.compile(r"^[ \t]*(?:%.*)?(?:\r?\n|\Z)", re.MULTILINE)
# A quoted value with the padding before it, and the comma that some writers end a row with.
_QUOTED = re.compile(r"""(?<![^,\n])[ \t]*(['"])((?:\\.|(?!\1).)*)\1""")
_LAST_COMMA = re.compile(r",[ \t]*(?=\r?$)", re.MULTILINE)


class Arff(TextSource):
    """A nominal attribute is a category and a numeric one a number. Rows count from 1."""

    @staticmethod
    def recognises(file: File) -> bool:
        return file.suffix == ".arff" or file.start.lstrip().lower().startswith(b"@relation")

    def __init__(self, file: File, request: Request) -> None:
        super().__init__(file, "arff", request)
        with self.open() as stream:
            declared = [match for line in _header(stream) if (match := _ATTRIBUTE.match(line))]
        if not declared:
            raise self.damaged("ARFF", ValueError("it declares no attribute"))
        self.header = [match[3] or re.sub(r"\\(.)", r"\1", match[2]) for match in declared]
        if len(request.options.names) == len(declared):
            self.header = list(request.options.names)
        self.kinds = [match[4].lower() for match in declared]
        limits.check_shape(self.lines if request.whole else 0, len(declared))

    def read(self) -> Iterator[pd.DataFrame]:
        number = 1
        with self.open() as stream:
            list(_header(stream))
            while text := whole_lines(stream, 8 * BLOCK):
                if text := _NO_RECORD.sub("", text):
                    columns = self._columns(text, number)
                    yield arrow_frame(columns, pd.RangeIndex(number, number + len(columns[0])))
                    number += len(columns[0])
        if number == 1:
            yield arrow_frame([pa.nulls(0) for _ in self.header], pd.RangeIndex(0))

    def _columns(self, text: str, first: int) -> list[pa.Array]:
        if text.lstrip().startswith("{"):
            raise InputError(f"{self.name} is sparse ARFF.", "Save it as dense ARFF or as CSV.")
        text = _QUOTED.sub(_in_double_quotes, _LAST_COMMA.sub("", text))
        usual, *others = parse(text, ",", len(self.header), escape_char="\\")
        if others:
            place, count = min((each.places[0], each.cells.num_columns) for each in others)
            raise InputError(
                f"Row {first + place:,} of the data in {self.name} has {count} values, but there "
                f"are {len(self.header)} attributes.",
                "Correct that row.",
            )
        return list(map(_typed, usual.cells.columns, self.kinds, strict=True))


def _header(lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        if line.strip().lower().startswith("@data"):
            return
        yield line.strip()


def _in_double_quotes(match: re.Match[str]) -> str:
    return '"' + re.sub(r'(\\.)|"', lambda each: each[1] or '\\"', match[2]) + '"'


def _typed(cells: pa.ChunkedArray, kind: str) -> pa.Array:
    text = pc.utf8_trim_whitespace(cells.combine_chunks())
    text = pc.if_else(pc.equal(text, "?"), NO_TEXT, text)
    if kind.startswith("{"):
        return text.dictionary_encode()
    try:
        return text.cast(pa.float64()) if kind.startswith(("numeric", "real", "integer")) else text
    except pa.ArrowInvalid:
        return text  # the reader counts and shows the strays
