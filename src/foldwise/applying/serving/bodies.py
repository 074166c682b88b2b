"""A request's body as cells, each as it was written, and predictions as plain values."""

import io
import json
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from foldwise.core.arrays import Array
from foldwise.core.errors import listed

CSV, JSON, PARQUET = "text/csv", "application/json", "application/vnd.apache.parquet"
JSON_FORMS = ("dataframe_records", "dataframe_split", "instances", "inputs")
# Parquet can pack very many equal cells into a few bytes.
MOST_CELLS = 25_000_000


class Refusal(Exception):
    """The request is at fault."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.message, self.status = message, status


@dataclass(frozen=True)
class Body:
    """`cells` has a list for each name. `repeated` names came twice; the first of each is kept."""

    cells: dict[str, list[Any]] | pd.DataFrame
    rows: int
    params: dict[str, Any]
    repeated: tuple[str, ...] = ()


def read_body(data: bytes, content_type: str) -> Body:
    kind, *parameters = (part.strip() for part in content_type.lower().split(";"))
    if not kind:
        raise Refusal(f"The request has no Content-Type; send {JSON} or {CSV}.", 415)
    if kind not in (CSV, JSON, PARQUET):
        raise Refusal(f"'{kind:.80}' is not one of {listed((JSON, CSV, PARQUET))}.", 415)
    if any(p.startswith("charset=") and p[8:].strip('"') != "utf-8" for p in parameters):
        raise Refusal("Only UTF-8 is read.", 415)
    return {CSV: _csv, JSON: _json, PARQUET: _parquet}[kind](data)


def _csv(data: bytes) -> Body:
    try:
        # As text: pandas would take the category "NA" for a blank, and the code 007 for 7.
        cells = pd.read_csv(io.BytesIO(data), header=None, dtype=object, na_filter=False)
    except ValueError as error:
        raise Refusal(f"The body is not CSV in UTF-8: {str(error).strip()}.") from None
    columns = cells.to_numpy().T.tolist()
    return _named([each[0] for each in columns], [each[1:] for each in columns], {})


def _parquet(data: bytes) -> Body:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        _check_size(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas().reset_index(drop=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise Refusal(f"The body is not Parquet: {error}.") from None
    return Body(frame.set_axis(frame.index + 1), len(frame), {})


def _json(data: bytes) -> Body:
    try:
        request = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"The body is not valid JSON: {error}.") from None
    forms = [form for form in JSON_FORMS if form in request] if isinstance(request, dict) else []
    if len(forms) != 1:
        raise Refusal(f"The body must be an object with exactly one of {listed(JSON_FORMS)}.")
    table, params = request[forms[0]], request.get("params") or {}
    if not isinstance(params, dict):
        raise Refusal('"params" must be an object, such as {"reasons": 3}.')
    if forms[0] == "dataframe_split":
        return _split(table, params)
    if isinstance(table, dict) and not any(isinstance(cells, list) for cells in table.values()):
        table = [table]
    if isinstance(table, list) and all(isinstance(row, dict) for row in table):
        names = list({name: None for row in table for name in row})
        _check_size(len(table), len(names))
        return Body({name: [row.get(name) for row in table] for name in names}, len(table), params)
    if not isinstance(table, dict):
        raise Refusal("The request does not hold a table: give objects for rows, or named lists.")
    rows = max(len(cells) for cells in table.values() if isinstance(cells, list))
    _check_size(rows, len(table))
    columns = [cells if isinstance(cells, list) else [cells] * rows for cells in table.values()]
    if any(len(cells) != rows for cells in columns):
        raise Refusal("The request does not hold a table: all lists must be of the same length.")
    return _named(list(table), columns, params)


def _split(table: Any, params: dict[str, Any]) -> Body:
    names, rows = map((table if isinstance(table, dict) else {}).get, ("columns", "data"))
    if not (isinstance(names, list) and isinstance(rows, list)):
        raise Refusal('"dataframe_split" must hold the lists "columns" and "data".')
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(names):
            raise Refusal(
                f"Row {number:,} is not a list of {len(names):,} cells, one for each name."
            )
    columns = [list(cells) for cells in zip(*rows, strict=True)] or [[] for _ in names]
    return _named(list(map(str, names)), columns, params)


def _named(names: list[str], columns: list[list[Any]], params: dict[str, Any]) -> Body:
    cells: dict[str, list[Any]] = {}
    pairs = zip(names, columns, strict=True)
    repeated = [name for name, column in pairs if cells.setdefault(name, column) is not column]
    return Body(cells, len(columns[0]) if columns else 0, params, tuple(repeated))


def _check_size(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise Refusal(f"The request has over {MOST_CELLS:,} cells; use 'foldwise predict'.", 413)


def as_records(added: pd.DataFrame | dict[str, Array]) -> list[dict[str, Any]]:
    """An object for each row, with null for a blank."""
    names, columns = [], []
    for name, cells in added.items():
        names.append(name)
        # Only a blank differs from itself.
        columns.append([cell if cell == cell else None for cell in cells.tolist()])
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
