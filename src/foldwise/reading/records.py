"""Formats that carry their own names and types: DataFrames, Parquet and JSON Lines."""

import io
import json
from collections.abc import Iterator
from datetime import date, datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import InputError
from foldwise.reading import limits
from foldwise.reading.source import Request, Source, batch_rows, sliced
from foldwise.reading.text_files import BLOCK, TextFile, whole_lines
from foldwise.runtime.cell_text import EXACT_WHOLE, cell_text

# Plain NumPy types would turn whole numbers with a blank among them into floats.
_NULLABLE = {
    pa.int8(): pd.Int8Dtype(),
    pa.int16(): pd.Int16Dtype(),
    pa.int32(): pd.Int32Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}


def native_column(values: list[Any], kinds: set[type]) -> pd.Series:
    """The values in one dtype where their `kinds` allow it, so that every batch has the same."""
    kinds = kinds - {type(None)}
    dtypes: list[tuple[set[type], str]] = [
        ({str}, "str"),
        ({bool}, "boolean"),
        ({int}, "Int64"),
        ({int, float}, "float64"),
        ({date, datetime}, "datetime64[us]"),
    ]
    return pd.Series(values, dtype=next((d for known, d in dtypes if kinds <= known), object))


def open_frame(frame: pd.DataFrame, request: Request) -> Source:
    """A named index is read as a column. Rows keep their index where that is a row number."""
    numbers = frame.index
    if any(name is not None and name not in frame.columns for name in numbers.names):
        frame = frame.reset_index(allow_duplicates=True)
    if not (numbers.dtype.kind in "iu" and numbers.is_unique and not numbers.hasnans):
        numbers = pd.RangeIndex(len(frame))
    limits.check_shape(len(frame) if request.whole else 0, frame.shape[1])
    parts = (name if isinstance(name, tuple) else (name,) for name in frame.columns)
    header = [" ".join(filter(None, map(cell_text, name))) for name in parts]
    frame = frame.set_axis(range(len(header)), axis=1).set_axis(numbers.rename(None))
    return Source(header, sliced(frame, request.whole), {"format": "dataframe"})


def open_parquet(path: Path, request: Request) -> Source:
    import pyarrow.parquet  # slow to import, and seldom needed

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            schema, metadata = file.schema_arrow, file.metadata
    except (pa.ArrowException, OSError) as error:
        raise _damaged(path, error) from None
    limits.check_shape(metadata.num_rows if request.whole else 0, len(schema))
    # Repeated text is measured before it is spelled out, since it may unpack to any size.
    texts = [each.name for each in schema if each.type in (pa.string(), pa.large_string())]

    def chunks() -> Iterator[pd.DataFrame]:
        number, size = 1, 0
        try:
            with pyarrow.parquet.ParquetFile(
                path, read_dictionary=texts, pre_buffer=False, buffer_size=BLOCK
            ) as file:
                batches = file.iter_batches(batch_rows(len(schema)), use_threads=False)
                for batch in batches if metadata.num_rows else [schema.empty_table()]:
                    size = sum(map(_unpacked_size, batch.columns), size if request.whole else 0)
                    limits.check_bytes(size)
                    columns = {place: _series(cells) for place, cells in enumerate(batch.columns)}
                    yield pd.DataFrame(columns).set_axis(range(number, number + len(batch)))
                    number += len(batch)
        except (pa.ArrowException, OSError) as error:
            raise _damaged(path, error) from None

    header = ["" if name.startswith("__index_level_") else name for name in schema.names]
    return Source(header, chunks(), {"format": "parquet"})


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} cannot be read as Parquet: {error}", "Copy or save it again.")


def _unpacked_size(cells: pa.Array) -> int:
    if isinstance(cells, pa.DictionaryArray) and cells.dictionary.type == pa.string():
        return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)
    return int(cells.nbytes)


def _series(cells: pa.Array) -> pd.Series:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    return cells.to_pandas(types_mapper=_NULLABLE.get)


def open_json(file: TextFile, request: Request) -> Source:
    """The file is read twice, as any record may bring a new key or another kind of value."""
    kinds: dict[str, set[type]] = {}
    shapes: set[tuple[tuple[str, ...], tuple[type, ...]]] = set()
    for count, (_, record) in enumerate(_json_records(file), 1):
        shape = (tuple(record), tuple(map(type, record.values())))
        if shape not in shapes:
            if len(shapes) < 1000:
                shapes.add(shape)
            for key, kind in zip(*shape, strict=True):
                kinds.setdefault(key, set()).add(kind)
            limits.check_shape(max(count, file.lines - 1) if request.whole else 0, len(kinds))
    if not kinds:
        raise InputError(f"{file.path} holds no records.", "Write one JSON object a line.")

    def chunks() -> Iterator[pd.DataFrame]:
        records = _json_records(file)
        while batch := list(islice(records, batch_rows(4 * len(kinds)))):
            columns = {
                place: _json_column([record.get(key) for _, record in batch], kinds[key])
                for place, key in enumerate(kinds)
            }
            yield pd.DataFrame(columns).set_axis([number for number, _ in batch])

    return Source(list(kinds), chunks(), {"format": "jsonl", "encoding": file.encoding})


def _json_column(values: list[Any], kinds: set[type]) -> pd.Series:
    # Long whole numbers are codes, which neither a float nor an int64 holds for certain.
    if int in kinds and any(type(v) is int and abs(v) >= EXACT_WHOLE for v in values):
        return pd.Series(values, dtype=object)
    return native_column(values, kinds)


def _json_records(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line, or its place where the file is one array."""
    number = 1
    with file.open() as stream:
        start = whole_lines(stream, BLOCK)
        try:
            if start.lstrip().startswith("["):
                text = start + stream.read(limits.JSON_ARRAY_BYTES)
                hint = "Save it as JSON Lines, with one object a line."
                limits.refuse_past(limits.JSON_ARRAY_BYTES, len(text), "bytes in an array", hint)
                for number, record in enumerate(json.loads(text), 1):
                    yield number, _as_record(record)
                return
            for number, line in enumerate(chain(io.StringIO(start, newline=""), stream), 1):
                if line.strip():
                    yield number, _as_record(json.loads(line))
        except (json.JSONDecodeError, TypeError, RecursionError) as error:
            raise InputError(
                f"Line {number:,} of {file.path} is not a JSON object: {error}.",
                'Write one object a line, such as {"age": 41, "city": "Oslo"}.',
            ) from None


def _as_record(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise TypeError(f"it is {value!r:.40}")
    return value
