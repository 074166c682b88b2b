"""The one reader: a file or a DataFrame in, a typed table and every decision about it out."""

from foldwise.reading.options import ReadOptions
from foldwise.reading.reader import read_batches, read_like, read_table
from foldwise.reading.table import TypedTable

__all__ = ["ReadOptions", "TypedTable", "read_batches", "read_like", "read_table"]
