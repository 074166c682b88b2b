"""Any cell as text, whatever pandas, Parquet, JSON or a workbook made of it."""

import json
import unicodedata
from collections.abc import Callable, Iterable
from datetime import datetime, time
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

TEXT = pa.large_string()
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


def fold(text: str) -> str:
    """The form in which spellings that differ by case, width or spacing are equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def label_key(text: str) -> str:
    """`fold`, blind also to a closing full stop and to a word processor's punctuation."""
    folded = fold(text).translate(_PLAIN_PUNCTUATION)
    return folded.removesuffix(".") if folded[-2:-1].isalpha() else folded


def name_key(name: str) -> str:
    """The form in which Order ID, order_id and 'orderId' are equal."""
    return fold(name).strip("'").replace(" ", "").replace("_", "")


def tidy_name(name: object) -> str:
    return unicodedata.normalize("NFC", str(name)).strip()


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
    if isinstance(cell, datetime) and cell.tzinfo is None and cell.time() == time():
        return cell.date().isoformat()
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def column_text(cells: pd.Series, decimal: str = ".") -> pa.Array:
    """`cell_text` of every cell; null where there is none."""
    if isinstance(cells.dtype, pd.StringDtype) or cells.dtype.kind in "iu":
        return _arrow(cells).cast(TEXT)
    if cells.dtype.kind == "f":
        return float_text(_arrow(cells), decimal)
    if cells.dtype == object or isinstance(cells.dtype, pd.ArrowDtype):
        return pa.array([cell_text(cell, decimal) for cell in cells.tolist()], TEXT)
    codes, distinct = cells.factorize()
    texts = pa.array([cell_text(cell, decimal) for cell in distinct], TEXT)
    return texts.take(pa.array(codes, mask=codes < 0))


def float_text(numbers: pa.Array, decimal: str = ".") -> pa.Array:
    values = numbers.to_numpy(zero_copy_only=False)
    whole = (np.abs(values) < EXACT_WHOLE) & (values == np.floor(values))
    as_whole = pa.array(np.where(whole, values, 0).astype(np.int64), mask=~whole).cast(TEXT)
    others = pa.array(values, mask=whole | np.isnan(values)).cast(TEXT)
    if decimal != ".":
        others = pc.replace_substring(others, ".", decimal)
    return pc.coalesce(as_whole, others)


def _arrow(cells: pd.Series) -> pa.Array:
    values = pa.array(cells.array, from_pandas=True)
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def tidy(text: pa.Array) -> pa.Array:
    """Without padding, and without the differences that only an editor or a system makes."""
    data = text.buffers()[2]
    letters = np.frombuffer(data, np.uint8) if data else np.zeros(0, np.uint8)
    if letters.max(initial=0) > 127:
        text = pc.replace_substring(pc.utf8_normalize(text, "NFC"), "\xa0", " ")
    if letters.min(initial=32) < 32:
        text = pc.replace_substring(pc.replace_substring_regex(text, "\r\n?", "\n"), "\0", "")
    trimmed = pc.utf8_trim_whitespace(text)
    # Most columns have no padding, and need not be held twice.
    return text if trimmed.equals(text) else trimmed


def map_distinct(text: pa.Array, read: Callable[[str], Any], kind: pa.DataType) -> pa.Array:
    """`read` of every cell, called once for each distinct one."""
    encoded = text.dictionary_encode()
    values = pa.array([read(cell) for cell in encoded.dictionary.to_pylist()], kind)
    return values.take(encoded.indices)


def as_mask(truths: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(truths.fill_null(False).to_numpy(zero_copy_only=False))


def without_markers(text: pa.Array) -> pa.Array:
    """Null for each blank or marker of a missing value."""
    is_marker = pc.is_in(text, _MARKER_SET)
    return pc.if_else(is_marker, NO_TEXT, text) if is_marker.true_count else text


def among(text: pa.Array, values: Iterable[str | None]) -> NDArray[np.bool_]:
    return as_mask(pc.is_in(text, pa.array(list(values), TEXT)))
