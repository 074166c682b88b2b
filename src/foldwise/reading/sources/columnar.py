"""Parquet and Feather, whose columns keep their Arrow types."""

from abc import abstractmethod
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.reading import limits
from foldwise.reading.sources.source import File, FileSource, Request, batch_rows
from foldwise.runtime.frames import arrow_frame


class _ArrowFile(FileSource):
    def __init__(self, file: File, request: Request) -> None:
        super().__init__(file, type(self).__name__.lower(), request)
        try:
            self.schema, rows = self.describe()
        except (pa.ArrowException, OSError) as error:
            raise self.damaged(type(self).__name__, error) from None
        limits.check_shape(rows if request.whole else 0, len(self.schema))
        self.header = ["" if n.startswith("__index_level_") else n for n in self.schema.names]

    @abstractmethod
    def describe(self) -> tuple[pa.Schema, int]:
        """The schema and the count of rows."""

    @abstractmethod
    def record_batches(self) -> Iterator[pa.RecordBatch]:
        """The rows. Text may come as a dictionary, whatever the schema says."""

    def read(self) -> Iterator[pd.DataFrame]:
        number, size, kinds = 1, 0, self.schema.types
        try:
            for batch in self.record_batches():
                size = sum(map(_unpacked_size, batch.columns), size if self.request.whole else 0)
                limits.check_bytes(size)
                columns = list(map(_as_type, batch.columns, kinds, strict=True))
                yield arrow_frame(columns, pd.RangeIndex(number, number + len(batch)))
                number += len(batch)
        except (pa.ArrowException, OSError) as error:
            raise self.damaged(type(self).__name__, error) from None
        if number == 1:
            yield arrow_frame(self.schema.empty_table().columns, pd.RangeIndex(0))


class Parquet(_ArrowFile):
    @staticmethod
    def recognises(file: File) -> bool:
        return file.start.startswith(b"PAR1\x15") or file.suffix == ".parquet"

    def describe(self) -> tuple[pa.Schema, int]:
        with self._open([]) as file:
            schema, rows = file.schema_arrow, file.metadata.num_rows
        # Parquet restores only categories of text; pandas notes the others beside them.
        described = (schema.pandas_metadata or {}).get("columns", [])
        names = {
            each.get("field_name") for each in described if each["pandas_type"] == "categorical"
        }
        return pa.schema(_categorical(f) if f.name in names else f for f in schema), rows

    def record_batches(self) -> Iterator[pa.RecordBatch]:
        # Repeated text is measured before it is spelled out, since it may unpack to any size.
        texts = [each.name for each in self.schema if each.type in (pa.string(), pa.large_string())]
        with self._open(texts) as file:
            if file.metadata.num_rows:
                yield from file.iter_batches(batch_rows(len(self.schema)), use_threads=False)

    def _open(self, as_dictionaries: list[str]) -> pa.parquet.ParquetFile:
        import pyarrow.parquet  # slow to import, and seldom needed

        # In nanoseconds, Spark's INT96 times would overflow past the year 2262.
        return pyarrow.parquet.ParquetFile(
            self.file.path,
            read_dictionary=as_dictionaries,
            pre_buffer=False,
            buffer_size=2**20,
            coerce_int96_timestamp_unit="us",
        )


class Feather(_ArrowFile):
    @staticmethod
    def recognises(file: File) -> bool:
        return file.start.startswith(b"ARROW1")

    def describe(self) -> tuple[pa.Schema, int]:
        with self.file.path.open("rb") as data:
            # The count would take reading every batch; the reader counts them as they come.
            return pa.ipc.open_file(data).schema, 0

    def record_batches(self) -> Iterator[pa.RecordBatch]:
        step = batch_rows(len(self.schema))
        with self.file.path.open("rb") as data:
            file = pa.ipc.open_file(data)
            for batch in map(file.get_batch, range(file.num_record_batches)):
                yield from (batch.slice(start, step) for start in range(0, len(batch), step))


def _categorical(field: pa.Field) -> pa.Field:
    if pa.types.is_dictionary(field.type) or pa.types.is_nested(field.type):
        return field
    return field.with_type(pa.dictionary(pa.int32(), field.type))


def _as_type(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if pa.types.is_dictionary(kind) and not pa.types.is_dictionary(cells.type):
        return cells if isinstance(cells.type, pa.BaseExtensionType) else cells.dictionary_encode()
    return cells if cells.type == kind else cells.cast(kind)


def _unpacked_size(cells: pa.Array) -> int:
    if isinstance(cells, pa.DictionaryArray) and cells.dictionary.type == pa.string():
        return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)
    return int(cells.nbytes)
