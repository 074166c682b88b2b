"""CSV text to records, by Arrow's parser."""

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from foldwise.core.arrays import Array
from foldwise.reading import limits
from foldwise.runtime.cell_text import TEXT

_INSIDE_QUOTES = r'(?:[^"]++|"")*+'


class Records(NamedTuple):
    """Records of one length, and their places among all the records, from 0."""

    places: Array
    cells: pa.Table


def parse(text: str, delimiter: str, length: int, **dialect: str) -> list[Records]:
    """The records by their count of cells: first those of `length`, and blank lines with them."""
    others: dict[int, list[tuple[int, str]]] = defaultdict(list)

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others[row.actual_columns].append((row.number - 1, row.text))
        return "skip"

    def table(text: str, length: int) -> pa.Table:
        limits.check_width(length)
        names, data = [str(place) for place in range(length)], text.encode()
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
                **dialect,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
        )

    usual, groups = table(text or "\n", length), []
    is_usual = np.ones(len(usual) + sum(map(len, others.values())), bool)
    for count, rows in list(others.items()):
        places, lines = zip(*rows, strict=True)
        is_usual[list(places)] = False
        # Arrow would drop a byte-order mark that came first, and so the blank line before it.
        groups.append(Records(np.array(places), table("\n".join(["", *lines]), count)[1:]))
    return [Records(np.flatnonzero(is_usual), usual), *groups]


def first_records(text: str, delimiter: str, count: int) -> list[list[str]]:
    """Up to `count` records from the start of the text, each with its own number of cells."""
    lines = re.match(rf"(?:[^\r\n]*+(?:\r\n?|\n|\Z)){{0,{4 * count}}}", text)
    start = lines[0] if lines else ""
    rows: dict[int, list[str]] = {}
    for places, cells in parse(unpadded(start, delimiter), delimiter, 1):
        wanted = places[places < count].tolist()
        columns = (column.to_pylist() for column in cells[: len(wanted)].columns)
        rows |= dict(zip(wanted, map(list, zip(*columns, strict=True)), strict=True))
    return [rows[place] for place in range(len(rows))]


def unpadded(text: str, delimiter: str) -> str:
    """Without spaces before a cell, where they would hide its opening quote or be delimiters."""
    if delimiter != " " and ('"' not in text or f'{delimiter} "' not in text):
        return text
    cell_start = rf"(?<![^{re.escape(delimiter)}\r\n])"
    return re.sub(rf'{cell_start}(?: *+("{_INSIDE_QUOTES}"?)| +)', r"\1", text)


def uncommented(text: str) -> str:
    """Space-separated text without its leading comments, but for a last that names the columns."""
    if not (match := re.match(r"(?:#(?: (.*))?\r?\n)+(?=(.*))", text)):
        return text
    names = match[1] if len((match[1] or "").split()) == len(match[2].split()) else ""
    return "\n" * (match[0].count("\n") - 1) + f"{names}\n" + text[match.end() :]


def is_wrapped(text: str) -> bool:
    """Whether each row is quoted as one cell, as a spreadsheet saves a file that it misread."""
    names, *rows = text[:100_000].splitlines()[:-1][:20] or [""]
    is_whole = re.compile(f'"{_INSIDE_QUOTES}"').fullmatch
    return bool(rows) and max(map(names.count, ",;\t")) > 1 and all(map(is_whole, rows))


def unwrapped(text: str) -> str:
    return re.sub(r'(?m)^"(.*)"(?=\r?$)', lambda line: line[1].replace('""', '"'), text)


def open_quote(text: str, delimiter: str) -> tuple[int, bool] | None:
    """Where a quote first swallows a line end without closing its cell, and if the text ends in it.

    Arrow reads such a cell without a word, and the rows inside it would be lost.
    """
    match = _well_quoted(delimiter).match(text)
    if not match or match.end() == len(text):
        return None
    return match.end(), bool(re.compile(f'"{_INSIDE_QUOTES}').fullmatch(text, match.end()))


@cache
def _well_quoted(delimiter: str) -> re.Pattern[str]:
    ends = rf"{re.escape(delimiter)}\r\n"
    within_a_cell, on_one_line = rf'(?<=[^{ends}])"', r'"(?:[^"\r\n]++|"")*+"'
    over_lines = rf'"{_INSIDE_QUOTES}"(?= *(?:[{ends}]|\Z))'
    return re.compile(rf'(?:[^"]++|{within_a_cell}|{on_one_line}|{over_lines})*+')
