"""A database table as output, written in one transaction."""

from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from foldwise.core.address import Url
from foldwise.core.errors import InputError
from foldwise.reading.remote import connected
from foldwise.reading.sources.database import split_table_name
from foldwise.runtime.cell_text import column_text

if TYPE_CHECKING:
    from sqlalchemy import Connection

ROWS_AN_INSERT = 10_000


def require_writable(database: Path | Url, table: str) -> None:
    """Refuse before any work is done, where the database or the table's name will not do."""
    if isinstance(database, Url) or database.exists():
        with connected(database, read_only=True) as connection:
            _exists_as_ours(connection, table)


def load_table(rows: Path, database: Path | Url, table: str) -> None:
    """Put the rows of a Parquet file in the table, in place of those that foldwise put there."""
    import pyarrow.parquet  # slow to import, and seldom needed
    import sqlalchemy as sql

    with (
        connected(database, read_only=False) as connection,
        pyarrow.parquet.ParquetFile(rows) as file,
    ):
        schema, name = split_table_name(connection, table)
        fields, dialect = file.schema_arrow, connection.dialect
        kinds = [_sql_type(kind, dialect.name) for kind in fields.types]
        # The keys name the bound values, so no column's name gets into the SQL but in quotes.
        columns = [
            sql.Column(column, kind or sql.Text(), key=f"c{place}", quote=True)
            for place, (column, kind) in enumerate(zip(_distinct(fields.names), kinds, strict=True))
        ]
        mark = sql.CheckConstraint("1 = 1", name=_mark(name))
        target = sql.Table(name, sql.MetaData(), *columns, mark, schema=schema, quote=True)
        if not _exists_as_ours(connection, table):
            target.create(connection)
        elif [(each.name, each.type.compile(dialect)) for each in columns] == [
            (each["name"], each["type"].compile(dialect))
            for each in sql.inspect(connection).get_columns(name, schema)
        ]:
            # The table stays, and with it the grants, indexes and views that others gave it.
            connection.execute(target.delete())
        else:
            target.drop(connection)
            target.create(connection)
        keys = [column.key for column in columns]
        for batch in file.iter_batches(ROWS_AN_INSERT):
            values = [
                (cells if kind else column_text(cells)).to_pylist()
                for cells, kind in zip(batch.columns, kinds, strict=True)
            ]
            records = [dict(zip(keys, row, strict=True)) for row in zip(*values, strict=True)]
            if records:
                connection.execute(target.insert(), records)
        connection.commit()


def _mark(name: str) -> str:
    """The name of a constraint that marks a table as foldwise's. It goes when the table does, and
    a copy under another name does not count.
    """
    return f"foldwise_output_{sha256(name.encode()).hexdigest()[:12]}"


def _exists_as_ours(connection: Connection, table: str) -> bool:
    from sqlalchemy import inspect

    inspector, (schema, name) = inspect(connection), split_table_name(connection, table)
    if not inspector.has_table(name, schema):
        return False
    try:
        marks = {each["name"] for each in inspector.get_check_constraints(name, schema)}
    except NotImplementedError:
        marks = set()
    if _mark(name) not in marks:
        raise InputError(
            f"The table '{table}' exists, and foldwise did not write it.",
            "Choose another --output-table, or drop that table yourself.",
        )
    return True


def _distinct(names: list[str]) -> list[str]:
    """Most databases take names that differ only by case for one."""
    taken: set[str] = set()
    distinct = []
    for name in names:
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        distinct.append(name)
    return distinct


def _sql_type(kind: pa.DataType, dialect: str) -> Any:
    """The column's type, or None where it is written as text."""
    import sqlalchemy as sql

    is_sqlite = dialect == "sqlite"
    if pa.types.is_boolean(kind):
        return sql.Boolean()
    if pa.types.is_integer(kind):
        return None if kind == pa.uint64() else sql.BigInteger()
    if pa.types.is_floating(kind):
        return sql.Double()
    if pa.types.is_decimal(kind):
        # SQLite would hold it as a float, and lose the digits past 15.
        return (
            None if is_sqlite and kind.precision > 15 else sql.Numeric(kind.precision, kind.scale)
        )
    if pa.types.is_timestamp(kind):
        # SQLite would drop the offset.
        return None if is_sqlite and kind.tz else sql.DateTime(timezone=bool(kind.tz))
    if pa.types.is_date(kind):
        return sql.Date()
    if pa.types.is_duration(kind) and dialect == "postgresql":
        return sql.Interval()
    return sql.LargeBinary() if kind in (pa.binary(), pa.large_binary()) else None
