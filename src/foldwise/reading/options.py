"""The options that override what the reader would decide. See docs/reading.md."""

import codecs
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from foldwise.core.options import CheckedOptions, Names
from foldwise.reading.location import Location, is_database

DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("Name a text encoding, such as utf-8, utf-16, cp932 or cp1252") from None
    return codecs.lookup(name).name


def _delimiter(given: str) -> str:
    delimiter = DELIMITER_NAMES.get(given, given)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise ValueError("Give one ASCII character, or one of: tab, comma, semicolon, space")
    return delimiter


def _name_list(names: Any) -> Any:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names


def _marker_list(markers: Any) -> Any:
    return [markers] if isinstance(markers, int | float) else markers


class ReadOptions(CheckedOptions):
    """Rows are numbered from 1, as a spreadsheet shows the file."""

    table: str | None = None
    query: str | None = None
    encoding: Annotated[str, AfterValidator(_text_encoding)] | None = None
    sheet: str | None = None
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    header_row: int | None = Field(default=None, ge=1)
    no_header: bool = False
    names: Annotated[tuple[str, ...], BeforeValidator(_name_list)] = ()
    first_row: int | None = Field(default=None, ge=1)
    last_row: int | None = Field(default=None, ge=1)
    skip_ragged: bool = False
    keep_totals: bool = False
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    missing: Annotated[Names, BeforeValidator(_marker_list)] = ()
    not_missing: Annotated[Names, BeforeValidator(_marker_list)] = ()
    keep_case: Names = ()
    types: dict[str, Literal["number", "category", "boolean", "datetime", "text", "identifier"]] = (
        Field(default_factory=dict)
    )

    def for_other_file(
        self, data: Location | None = None, table: str | None = None, query: str | None = None
    ) -> ReadOptions:
        """The options that tell how cells are written, without those that tell where they are.

        `data` is the other table. If it is a database and has no `table` or `query` of its own,
        it gets these options'.
        """
        if not (table or query) and data is not None and is_database(data):
            table, query = self.table, self.query
        places = {"sheet", "header_row", "no_header", "first_row", "last_row"}
        kept = ReadOptions.model_fields.keys() - places - {"encoding", "delimiter"}
        values = {name: getattr(self, name) for name in kept - {"table", "query"}}
        return ReadOptions(table=table, query=query, **values)

    @model_validator(mode="after")
    def _rows_agree(self) -> Self:
        if self.table and self.query:
            raise ValueError("table and query are both given; choose one")
        if self.no_header and self.header_row:
            raise ValueError("header_row and no_header are both given; choose one")
        if self.header_row and self.first_row and self.first_row <= self.header_row:
            raise ValueError("first_row is not below header_row; give the first row of values")
        if self.last_row and self.last_row < (self.first_row or (self.header_row or 0) + 1):
            raise ValueError("last_row is above the first row of values; give a later row")
        return self
