"""The reader's options, shared by every command that takes a table."""

import argparse
from typing import Any

# Each option's destination is its name in ReadOptions, with this prefix.
PREFIX = "reading_"


def _column_type(text: str) -> tuple[str, str]:
    name, equals, kind = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not of the form COL=TYPE")
    return name, kind


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the table (each is inferred unless given)")

    def add(flag: str, summary: str, name: str = "", **details: Any) -> None:
        destination = PREFIX + (name or flag.removeprefix("--").replace("-", "_"))
        group.add_argument(flag, help=summary, dest=destination, default=None, **details)

    add("--table", "the table of a database, or the file in a zip archive", metavar="NAME")
    add("--query", "the SELECT statement that gives a database's rows", metavar="SQL")
    add("--encoding", "text encoding, such as utf-8, cp932 or cp1252", metavar="NAME")
    add("--sheet", "the workbook's sheet, by name or number", metavar="NAME")
    add("--delimiter", "what separates cells: one character, or 'tab'", metavar="CHAR")
    add("--header-row", "the row that holds the names, counted from 1", type=int, metavar="N")
    add("--no-header", "there are no names: call them column_1, column_2...", action="store_true")
    add("--names", "names for a file that has no header", metavar="A,B,C")
    add("--first-row", "the first row of values", type=int, metavar="N")
    add("--last-row", "the last row of values", type=int, metavar="N")
    add("--skip-ragged", "leave out rows with the wrong number of cells", action="store_true")
    add("--keep-totals", "read rows of totals like any other row", action="store_true")
    add("--decimal", "the decimal mark: . or ,", metavar="MARK")
    for part, order, example in (
        ("day", "dmy", "3 April 2005"),
        ("month", "mdy", "4 March 2005"),
        ("year", "ymd", "5 April 2003"),
    ):
        add(
            f"--{part}-first",
            f"read 03/04/05 as {example}",
            name="date_order",
            action="store_const",
            const=order,
        )
    add(
        "--missing",
        "a value that means missing, in all columns or in one; repeatable",
        action="append",
        metavar="[COL=]VALUE",
    )
    add(
        "--not-missing",
        "a value such as -999 that is real, in all columns or in one; repeatable",
        action="append",
        metavar="[COL=]VALUE",
    )
    add("--keep-case", "a column where a and A differ; repeatable", action="append", metavar="COL")
    add(
        "--type",
        "number, category, boolean, datetime, text or identifier; repeatable",
        name="types",
        action="append",
        type=_column_type,
        metavar="COL=TYPE",
    )


def reading_values(namespace: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, by their names in `ReadOptions`."""
    values = {
        key.removeprefix(PREFIX): value
        for key, value in vars(namespace).items()
        if key.startswith(PREFIX) and value is not None
    }
    if "types" in values:
        values["types"] = dict(values["types"])
    return values
