"""Parquet output, in which each column keeps the type that it came with."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from foldwise.reading.outputs.output import Output
from foldwise.runtime.cell_text import TEXT, column_text
from foldwise.runtime.cells import unused_name


@contextmanager
def open_parquet(path: Path) -> Iterator[Output]:
    output = _RowGroups(path)
    try:
        yield output
    finally:
        if output.writer:
            output.writer.close()


class _RowGroups(Output):
    """JSON and databases show a column's type only by its values. If a later batch needs a wider
    type, the rows so far are written again.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.writer: pa.parquet.ParquetWriter | None = None

    def __call__(self, frame: pd.DataFrame, verbatim: int = 0) -> None:
        columns: dict[str, pa.Array] = {}
        for place, (name, cells) in enumerate(frame.items()):
            columns[unused_name(str(name) or f"Unnamed: {place}", columns)] = _arrow_column(cells)
        table = pa.table(columns)
        kinds = self.writer.schema.types if self.writer else table.schema.types
        schema = pa.schema(
            zip(columns, map(_wider, kinds, table.schema.types, strict=True), strict=True)
        )
        if self.writer is None or schema != self.writer.schema:
            self._start(schema)
        self._write(table)

    def _start(self, schema: pa.Schema) -> None:
        import pyarrow.parquet  # slow to import, and seldom needed

        earlier = None
        if self.writer:
            self.writer.close()
            earlier = self.path.replace(self.path.with_name("narrower"))
        self.writer = pyarrow.parquet.ParquetWriter(self.path, schema)
        if earlier:
            with pyarrow.parquet.ParquetFile(earlier) as file:
                for group in range(file.num_row_groups):
                    self._write(file.read_row_group(group))
            earlier.unlink()

    def _write(self, table: pa.Table) -> None:
        assert self.writer is not None
        schema = self.writer.schema
        self.writer.write_table(
            pa.table(list(map(_cast, table.columns, schema.types, strict=True)), schema=schema)
        )


def _arrow_column(cells: pd.Series) -> pa.Array:
    """A column of several kinds of value becomes text, as a Parquet column has one type."""
    if isinstance(cells.dtype, pd.ArrowDtype):
        return pa.array(cells.array)
    try:
        return pa.array(cells, from_pandas=True)
    except pa.ArrowException, OverflowError:
        return column_text(cells)


def _wider(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    if first == second:
        return first
    if pa.types.is_date(first) and pa.types.is_timestamp(second):
        return second
    if pa.types.is_timestamp(first) and pa.types.is_date(second):
        return first
    try:
        schemas = [pa.schema({"": kind}) for kind in (first, second)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return TEXT


def _cast(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | pa.Array:
    if cells.type == kind:
        return cells
    return column_text(cells) if kind == TEXT else cells.cast(kind, safe=False)
