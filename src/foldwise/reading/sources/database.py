"""A database's table, or the rows of a query."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from foldwise.core.errors import InputError, listed, unknown_name
from foldwise.reading import limits
from foldwise.reading.sources.source import Request, Source, batch_rows, frame_of_values

if TYPE_CHECKING:
    from sqlalchemy import Connection


class Database(Source):
    """The rows come through a cursor on the server, in the connection's read-only transaction."""

    def __init__(self, connection: Connection, request: Request) -> None:
        super().__init__("The database", "database", request)
        query = request.options.query
        if query is None:
            self.layout["table"], quoted = _table(connection, request.options.table)
            query = f"SELECT * FROM {quoted}"
        # Without parameters, the driver leaves % and : in the user's SQL as they are.
        settings = {"stream_results": True, "no_parameters": bool(request.options.query)}
        self.result = connection.exec_driver_sql(query, execution_options=settings)
        if not self.result.returns_rows:
            raise InputError("The query gives no rows.", "Give --query one SELECT statement.")
        self.header = list(self.result.keys())
        limits.check_width(len(self.header))

    def read(self) -> Iterator[pd.DataFrame]:
        number = 1
        # Python's objects take several times the room of an array's cells.
        for rows in self.result.partitions(batch_rows(4 * len(self.header))):
            columns = [list(cells) for cells in zip(*rows, strict=True)]
            yield frame_of_values(columns, range(number, number + len(rows)))
            number += len(rows)
        if number == 1:
            yield frame_of_values([[] for _ in self.header], range(0))


def split_table_name(connection: Connection, given: str) -> tuple[str | None, str]:
    """The schema and the table. In `sales.orders`, sales is a schema if there is such a one."""
    from sqlalchemy import inspect

    schema, dot, name = given.partition(".")
    is_schema = dot and schema in inspect(connection).get_schema_names()
    return (schema, name) if is_schema else (None, given)


def _table(connection: Connection, given: str | None) -> tuple[str, str]:
    """The table that the user means, and its name as quoted for SQL."""
    from sqlalchemy import MetaData, Table, inspect

    inspector = inspect(connection)
    schema, name = split_table_name(connection, given) if given else (None, None)
    known = inspector.get_table_names(schema) + inspector.get_view_names(schema)
    if name is None:
        if len(known) != 1:
            raise InputError(
                f"The database has {len(known)} tables: {listed(known, 30) or 'none is visible'}.",
                "Choose one with --table, or give a SELECT statement with --query.",
            )
        name = known[0]
    elif name not in known and not inspector.has_table(name, schema):
        alike = [each for each in known if each.casefold() == name.casefold()]
        if len(alike) != 1:
            raise unknown_name("table", name, known)
        name = alike[0]
    table = Table(name, MetaData(), schema=schema)
    return table.fullname, connection.dialect.identifier_preparer.format_table(table)
