"""Where cells come from: one `Source` for each kind of file, folder, database or frame."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from foldwise.reading.location import is_database, locate
from foldwise.reading.remote import connected
from foldwise.reading.sources.database import Database
from foldwise.reading.sources.formats import open_file, refuse_sql
from foldwise.reading.sources.frame import Frame
from foldwise.reading.sources.parts import Part, Parts, has_parts
from foldwise.reading.sources.source import Request, Source

__all__ = ["Request", "Source", "open_source"]


@contextmanager
def open_source(data: Any, request: Request) -> Iterator[Source]:
    """The source of a location, or of one `Part` of it."""
    location = data if isinstance(data, Part) else locate(data)
    if isinstance(location, pd.DataFrame):
        refuse_sql("A DataFrame", request)
        yield Frame(location, request)
    elif isinstance(location, Part) or has_parts(location):
        yield Parts(location, request)
    elif is_database(location):
        with connected(location, read_only=True) as connection:
            yield Database(connection, request)
    else:
        with open_file(location, request) as source:
            yield source
