"""`foldwise check`: read, type and validate a table. It trains nothing and writes nothing."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.cli.outcome import Outcome
from foldwise.cli.reading_options import add_reading_arguments, reading_values
from foldwise.cli.text import finding_lines, table_lines
from foldwise.errors import InputError, listed

if TYPE_CHECKING:
    from foldwise.checking import Checked

NEED_A_TARGET = ("task", "positive", "where", "id", "group", "time", "test")
MOST_COLUMNS_SHOWN = 200


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a table, or a problem file")
    parser.add_argument("--target", metavar="COL", help="also look for what would stop a run")
    group = parser.add_argument_group("as for 'foldwise run'")
    group.add_argument("--task", choices=["classification", "regression"])
    group.add_argument("--positive", metavar="LABEL")
    group.add_argument("--where", metavar="CONDITION")
    group.add_argument("--test", type=Path, metavar="FILE")
    for name in ("drop", "keep"):
        group.add_argument(f"--{name}", action="append", metavar="COL")
    for name in ("id", "group", "time"):
        group.add_argument(f"--{name}", metavar="COL")
    add_reading_arguments(parser)


def execute(options: Namespace) -> Outcome:
    checked = _checked(options)
    return Outcome(checked.to_dict(), _text(checked))


def _checked(options: Namespace) -> "Checked":
    from foldwise.checking import check_problem, check_table
    from foldwise.problem import Problem
    from foldwise.reading import ReadOptions

    names = ("target", "drop", "keep", *NEED_A_TARGET)
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    reading = reading_values(options)
    if options.data.suffix.casefold() == ".toml":
        return check_problem(Problem.from_file(options.data, **given, **reading))
    if "target" in given:
        return check_problem(Problem(data=options.data, **given, **reading))
    if stranded := [f"--{name}" for name in NEED_A_TARGET if name in given]:
        raise InputError(f"Without a target, {listed(stranded)} cannot apply.", "Add --target COL.")
    return check_table(options.data, ReadOptions(**reading), **given)


def _text(checked: "Checked") -> str:
    from foldwise.report.wording import shortened

    target = checked.target
    uses = {name: f"left out: {reason}" for name, reason in checked.excluded.items()}
    uses |= dict.fromkeys(checked.features, "feature")
    rows = [["column", "type", "missing", "values", "use", "read as"]]
    for name, column in list(checked.columns.items())[:MOST_COLUMNS_SHOWN]:
        described = [shortened(name, 40), column["type"], f"{column['missing']:,}", _values(column)]
        rows.append([*described, uses.get(name, "target"), column["read_as"]])
    lines = [f"{checked.rows:,} rows, {len(checked.columns):,} columns. {checked.reading}", ""]
    lines += table_lines(rows)
    if len(checked.columns) > MOST_COLUMNS_SHOWN:
        lines.append(f"... and {len(checked.columns) - MOST_COLUMNS_SHOWN:,} more; see --json.")
    if target:
        lines += ["", f"Task: {target.task} ({target.reason})"]
        if target.classes:
            positive = f"; positive: {target.classes[target.positive or 0]}"
            lines.append(f"Classes: {listed(target.classes)}{positive * (target.task == 'binary')}")
    return "\n".join([*lines, "", *(finding_lines(checked.findings) or ["No findings."])])


def _values(column: dict[str, Any]) -> str:
    from foldwise.report.wording import cell_text

    if column.get("min") is not None:
        return " to ".join(cell_text(column[end], column["type"]) for end in ("min", "max"))
    return f"{column['distinct']:,} distinct" if "distinct" in column else ""
