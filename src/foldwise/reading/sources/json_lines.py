"""JSON Lines, one JSON array of objects, or the object of columns that pandas writes."""

import io
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import pandas as pd

from foldwise.core.errors import InputError
from foldwise.reading import limits
from foldwise.reading.sources.source import File, Request, batch_rows, frame_of_values
from foldwise.reading.sources.text_files import BLOCK, TextSource, whole_lines


class JsonLines(TextSource):
    """The file is read twice, as any record may bring a new key."""

    @staticmethod
    def recognises(file: File) -> bool:
        return file.suffix in (".json", ".jsonl", ".ndjson") or file.start.startswith(b'{"')

    def __init__(self, file: File, request: Request) -> None:
        super().__init__(file, "jsonl", request)
        keys: dict[str, Any] = {}
        for count, (_, record) in enumerate(self._records(), 1):
            if not keys.keys() >= record.keys():
                keys |= record
                limits.check_shape(max(count, self.lines - 1) if request.whole else 0, len(keys))
        if not keys:
            raise InputError(f"{self.name} holds no records.", "Write one JSON object a line.")
        self.header = list(keys)

    def read(self) -> Iterator[pd.DataFrame]:
        records = self._records()
        while batch := list(islice(records, batch_rows(4 * len(self.header)))):
            columns = [[record.get(key) for _, record in batch] for key in self.header]
            yield frame_of_values(columns, [number for number, _ in batch])

    def _records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each object with its line, or its place where the file is one array."""
        number = 1
        with self.open() as stream:
            start = whole_lines(stream, BLOCK)
            try:
                if start.lstrip().startswith("[") or _holds_columns(start):
                    text = start + stream.read(limits.JSON_ARRAY_BYTES)
                    hint = "Save it as JSON Lines, with one object a line."
                    limits.refuse_past(
                        limits.JSON_ARRAY_BYTES, len(text), "bytes in an array", hint
                    )
                    for number, record in enumerate(_rows(json.loads(text)), 1):
                        yield number, _as_record(record)
                    return
                for number, line in enumerate(chain(io.StringIO(start, newline=""), stream), 1):
                    if line.strip():
                        yield number, _as_record(json.loads(line))
            except (json.JSONDecodeError, TypeError, RecursionError) as error:
                raise InputError(
                    f"Line {number:,} of {self.name} is not a JSON object: {error}.",
                    'Write one object a line, such as {"age": 41, "city": "Oslo"}.',
                ) from None


def _holds_columns(start: str) -> bool:
    return bool(re.match(r'\{"[^"]*":\{"\d+":', start)) and "\n" not in start.rstrip()


def _rows(table: Any) -> Any:
    if isinstance(table, dict) and all(isinstance(cells, dict) for cells in table.values()):
        labels = next(iter(table.values()))
        return ({name: cells.get(label) for name, cells in table.items()} for label in labels)
    return [table] if isinstance(table, dict) else table


def _as_record(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise TypeError(f"it is {value!r:.40}")
    return value
