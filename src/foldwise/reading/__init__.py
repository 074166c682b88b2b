"""The one reader: any source in, a typed table and every decision about it out."""

from foldwise.reading.new_rows import NewRows
from foldwise.reading.options import ReadOptions
from foldwise.reading.reader import read_batches, read_like, read_table
from foldwise.reading.table import TypedTable

__all__ = ["NewRows", "ReadOptions", "TypedTable", "read_batches", "read_like", "read_table"]
