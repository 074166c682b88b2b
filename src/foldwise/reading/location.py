"""Where a table lives: a file, a folder, a glob, a URL, or a frame in memory."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import pandas as pd
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from foldwise.core.address import Url, address
from foldwise.core.errors import InputError
from foldwise.runtime.frames import as_frame

IN_MEMORY = "<DataFrame>"
SQLITE_START = b"SQLite format 3\0"
# Other schemes are fsspec's, unless they name a driver, as cockroachdb+psycopg does.
DATABASE_SCHEMES = {
    *("postgresql", "postgres", "mysql", "mariadb", "mssql", "oracle", "sqlite", "duckdb"),
    *("snowflake", "bigquery", "redshift", "trino", "clickhouse", "databricks"),
}
GLOB = re.compile(r"[*?\[]")


def locate(given: Any) -> Path | Url | pd.DataFrame:
    """A path or a URL from text, and a DataFrame from a Polars or Arrow table."""
    if isinstance(given, str):
        return address(given)
    if isinstance(given, os.PathLike):
        return Path(given)
    if isinstance(given, Url):
        return given
    try:
        return as_frame(given)
    except TypeError:
        hint = "Give a path, a URL, or a pandas, Polars or Arrow table"
        raise InputError(f"A {type(given).__name__} is not a table.", hint) from None


def describe(location: Path | Url | pd.DataFrame) -> str:
    """The location in words that are safe to log, and that hold from any working folder."""
    if isinstance(location, pd.DataFrame):
        return IN_MEMORY
    return str(location.resolve() if isinstance(location, Path) else location)


def default_name(location: Path | Url | pd.DataFrame, table: str | None = None) -> str | None:
    """What to call a model of this data: after its database table, its file or its folder.

    >>> [default_name(Path(each)) for each in ("sales.csv.gz", "sales_*.csv", "sales/*/*.csv")]
    ['sales', 'sales', 'sales']
    """
    if isinstance(location, pd.DataFrame):
        return None
    if table:
        return Path(table).stem if location.suffix.lower() == ".zip" else table
    if isinstance(location, Path) and location.is_dir():
        return location.resolve().name
    name = location.name
    if is_glob(location):
        place = describe(location) if isinstance(location, Path) else location.place
        *folders, start = GLOB.split(place)[0].split("/")
        start = start.rstrip("_-. ")
        name = folders[-1] if folders and (start in ("", "part") or "=" in start) else start
    return Path(re.sub(r"(?i)\.gz$", "", name)).stem


def is_glob(location: Path | Url) -> bool:
    """Whether the address is a pattern. A file that exists under such a name is that file."""
    if isinstance(location, Url):
        return "*" in location.place
    return bool(GLOB.search(str(location))) and not location.exists()


def is_database(location: Path | Url | pd.DataFrame) -> bool:
    """Whether the location is a database URL or a SQLite file on this machine."""
    if isinstance(location, Url):
        return "+" in location.scheme or location.scheme in DATABASE_SCHEMES
    if isinstance(location, Path) and location.is_file() and os.access(location, os.R_OK):
        with location.open("rb") as file:
            return file.read(len(SQLITE_START)) == SQLITE_START
    return False


def _checked_location(given: Any) -> Path | Url | pd.DataFrame:
    try:
        return locate(given)
    except InputError as error:
        raise ValueError(error.hint) from None


def _checked_address(given: Any) -> Path | Url:
    if isinstance(place := _checked_location(given), pd.DataFrame):
        raise ValueError("Give a path or a URL")
    return place


def _shown(location: Path | Url | pd.DataFrame) -> str:
    return IN_MEMORY if isinstance(location, pd.DataFrame) else str(location)


_AS_TEXT = PlainSerializer(_shown, when_used="json")
_TEXT_SCHEMA = WithJsonSchema({"type": "string"})
# The types of pydantic fields. An Address is a Location that a file can hold.
# A `type` statement would turn each field of Prefect's form into a reference.
Location: TypeAlias = Annotated[  # noqa: UP040
    Path | Url | pd.DataFrame, PlainValidator(_checked_location), _AS_TEXT, _TEXT_SCHEMA
]
Address: TypeAlias = Annotated[  # noqa: UP040
    Path | Url, PlainValidator(_checked_address), _AS_TEXT, _TEXT_SCHEMA
]
