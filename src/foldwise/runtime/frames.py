"""Polars and Arrow tables as DataFrames, with every column in its own type."""

from typing import Any

import pandas as pd
import pyarrow as pa

# Polars holds text and bytes as views, which few of Arrow's functions take.
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def as_frame(table: Any) -> pd.DataFrame:
    """A DataFrame as it is, and any table that exports Arrow data as a DataFrame."""
    if isinstance(table, pd.DataFrame):
        return table
    if not hasattr(table, "__arrow_c_stream__") or isinstance(table, pd.Series):
        raise TypeError(f"A {type(table).__name__} is not a pandas, Polars or Arrow table.")
    table = pa.table(table)
    return arrow_frame(table.columns, pd.RangeIndex(len(table))).set_axis(
        table.column_names, axis=1
    )


def arrow_frame(columns: list[Any], index: pd.Index) -> pd.DataFrame:
    """Arrow arrays as the columns 0, 1, 2... of a frame, without a copy."""
    arrays = (pd.arrays.ArrowExtensionArray(_without_views(cells)) for cells in columns)
    return pd.DataFrame(dict(enumerate(arrays)), index, copy=False)


def _without_views(cells: Any) -> Any:
    if pa.types.is_dictionary(cells.type) and cells.type.value_type in _WITHOUT_VIEWS:
        values = _WITHOUT_VIEWS[cells.type.value_type]
        return cells.cast(pa.dictionary(pa.int32(), values, cells.type.ordered))
    return cells.cast(_WITHOUT_VIEWS[cells.type]) if cells.type in _WITHOUT_VIEWS else cells
