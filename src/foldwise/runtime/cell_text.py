"""Any cell as text, whatever pandas, Parquet, JSON or a workbook made of it."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

type Column = pd.Series | pa.Array | list[Any]
TEXT = pa.large_string()
STR = pd.StringDtype("pyarrow", na_value=np.nan)
NO_TEXT = pa.scalar(None, TEXT)
# Past this, a float no longer holds every whole number.
EXACT_WHOLE = 2**53

# These can be real values, such as Namibia's code, though pd.read_csv turns them into NaN.
WORD_MARKERS = frozenset({"None", "NA", "N/A", "n/a", "NULL", "null"})
MARKERS = WORD_MARKERS | {
    *("", "?", "NaN", "nan", "-NaN", "-nan", "<NA>", "NaT", "\\N"),
    *("1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN", "#NA", "#N/A N/A"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
}
_MARKER_SET = pa.array(sorted(MARKERS), TEXT)
_PLAIN_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
# Zero-width spaces, soft hyphens and marks of direction. Joiners stay: scripts and emoji need them.
INVISIBLE = "[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
SAMPLE_SIZE = 2000


class UnclearCells(ValueError):
    """Cells whose meaning is not certain. `column` is set by the code that knows it."""

    def __init__(self, problem: str, hint: str, column: str = "") -> None:
        super().__init__(problem, hint)
        self.cause, self.hint, self.column = problem, hint, column

    @property
    def problem(self) -> str:
        return f"Column '{self.column}' is ambiguous: {self.cause}."

    def __str__(self) -> str:
        return f"{self.problem} {self.hint}"


@contextmanager
def unclear_in(column: str) -> Iterator[None]:
    """Names the column in any `UnclearCells` that the block raises."""
    try:
        yield
    except UnclearCells as error:
        error.column = column
        raise


def visible(text: str) -> str:
    return text if text.isascii() else re.sub(INVISIBLE, "", text)


def fold(text: str) -> str:
    """The form in which spellings that differ by case, width or spacing are equal."""
    return " ".join(unicodedata.normalize("NFKC", visible(text)).casefold().split())


def label_key(text: str) -> str:
    """`fold`, blind also to a closing full stop and to a word processor's punctuation."""
    folded = fold(text).translate(_PLAIN_PUNCTUATION)
    return folded.removesuffix(".") if folded[-2:-1].isalpha() else folded


def name_key(name: str) -> str:
    """The form in which Order ID, order_id and 'orderId' are equal."""
    return fold(name).strip("'").replace(" ", "").replace("_", "")


def tidy_name(name: object) -> str:
    return unicodedata.normalize("NFC", visible(str(name))).strip()


def cell_text(cell: Any, decimal: str = ".") -> str | None:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | dict | tuple | np.ndarray):
        listed = cell.tolist() if isinstance(cell, np.ndarray) else cell
        return json.dumps(listed, ensure_ascii=False, default=str)
    if pd.isna(cell):
        return None
    if isinstance(cell, float | np.floating):
        whole = abs(float(cell)) < EXACT_WHOLE and cell == int(cell)
        return str(int(cell)) if whole else str(cell).replace(".", decimal)
    if isinstance(cell, timedelta):
        return str(pd.Timedelta(cell))
    if isinstance(cell, datetime) and cell.tzinfo is None and cell.time() == time():
        return cell.date().isoformat()
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def arrow_cells(cells: Column) -> pa.Array | None:
    """The column as one Arrow array of its own type, or None if it holds Python objects."""
    if isinstance(cells, pd.Series) and isinstance(cells.array, pd.arrays.ArrowExtensionArray):
        cells = cells.array.__arrow_array__()
    elif isinstance(cells, pd.Series):
        if isinstance(cells.dtype, pd.SparseDtype):
            cells = cells.sparse.to_dense()
        if cells.dtype == object:
            return None
        try:
            cells = pa.array(cells.array, from_pandas=True)
        except pa.ArrowException:
            return None
    if isinstance(cells, list):
        return None
    values = cells
    if isinstance(cells, pa.ChunkedArray):
        values = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    # Periods, intervals and the like mean more than the numbers that Arrow stores for them.
    return None if isinstance(values.type, pa.BaseExtensionType) else values


def column_text(cells: Column, decimal: str = ".") -> pa.Array:
    """`cell_text` of every cell; null where there is none."""
    values = arrow_cells(cells)
    if values is None:
        return pa.array([cell_text(cell, decimal) for cell in cells], TEXT)
    kind = values.type
    if kind in (TEXT, pa.string(), pa.null()) or pa.types.is_integer(kind):
        return values if kind == TEXT else values.cast(TEXT)
    if pa.types.is_floating(kind):
        return float_text(values, decimal)
    if pa.types.is_nested(kind):
        return pa.array([cell_text(cell, decimal) for cell in values.to_pylist()], TEXT)
    return map_distinct(values, lambda cell: cell_text(cell, decimal), TEXT)


def float_text(numbers: pa.Array, decimal: str = ".") -> pa.Array:
    values = numbers.to_numpy(zero_copy_only=False)
    whole = (np.abs(values) < np.float64(EXACT_WHOLE)) & (values == np.floor(values))
    as_whole = pa.array(np.where(whole, values, 0).astype(np.int64), mask=~whole).cast(TEXT)
    others = pa.array(values, mask=whole | np.isnan(values)).cast(TEXT)
    if decimal != ".":
        others = pc.replace_substring(others, ".", decimal)
    return pc.coalesce(as_whole, others)


def bytes_of(text: pa.Array) -> NDArray[np.uint8]:
    """The UTF-8 of all the cells, end to end and without a copy."""
    _, starts, data = text.buffers()
    if not data or not len(text):
        return np.zeros(0, np.uint8)
    start, end = np.frombuffer(starts, np.int64)[[text.offset, text.offset + len(text)]]
    return np.frombuffer(data, np.uint8)[start:end]


def tidy(text: pa.Array) -> pa.Array:
    """Without padding, and without the differences that only an editor or a system makes."""
    letters = bytes_of(text)
    if letters.max(initial=0) > 127:
        text = pc.replace_substring(pc.utf8_normalize(text, "NFC"), "\xa0", " ")
    if letters.min(initial=32) < 32:
        text = pc.replace_substring(pc.replace_substring_regex(text, "\r\n?", "\n"), "\0", "")
    trimmed = pc.utf8_trim_whitespace(text)
    # Most columns have no padding, and need not be held twice.
    return text if trimmed.equals(text) else trimmed


def map_distinct(text: pa.Array, read: Callable[[Any], Any], kind: pa.DataType) -> pa.Array:
    """`read` of every cell, called once for each distinct one."""
    encoded = text.dictionary_encode()
    values = pa.array([read(cell) for cell in encoded.dictionary.to_pylist()], kind)
    return values.take(encoded.indices)


def as_str(text: pa.Array) -> Any:
    """Text as an array of pandas' `str` type, without a copy."""
    return STR.__from_arrow__(text)


def as_mask(truths: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(truths.fill_null(False).to_numpy(zero_copy_only=False))


def without_markers(text: pa.Array) -> pa.Array:
    """Null for each blank or marker of a missing value."""
    is_marker = pc.is_in(text, _MARKER_SET)
    return pc.if_else(is_marker, NO_TEXT, text) if is_marker.true_count else text


def among(text: pa.Array, values: Iterable[str | None]) -> NDArray[np.bool_]:
    return as_mask(pc.is_in(text, _value_set(frozenset(values))))


@lru_cache(maxsize=256)
def _value_set(values: frozenset[str | None]) -> pa.Array:
    return pa.array(list(values), TEXT)


def spread(text: pa.Array) -> pa.Array:
    """A sample of cells from all over a column."""
    if len(text) <= SAMPLE_SIZE:
        return text
    return text.take(np.random.default_rng(0).choice(len(text), SAMPLE_SIZE, replace=False))
