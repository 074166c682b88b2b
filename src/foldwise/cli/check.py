"""`foldwise check`: read, type and validate a table. It trains no model."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.cli.outcome import Outcome
from foldwise.cli.problem_options import (
    add_problem_arguments,
    is_problem_file,
    problem_from,
    problem_values,
)
from foldwise.cli.reading_options import reading_values
from foldwise.cli.text import finding_lines, table_lines
from foldwise.core.errors import InputError, listed

if TYPE_CHECKING:
    from foldwise.applying.checking import Checked

NEED_NO_TARGET = ("drop", "keep", "suite")
MOST_COLUMNS_SHOWN = 200


def add_arguments(parser: ArgumentParser) -> None:
    add_problem_arguments(parser)
    parser.add_argument(
        "--data-docs", type=Path, metavar="DIR", help="build Great Expectations' Data Docs there"
    )
    parser.add_argument(
        "--save-suite",
        type=Path,
        metavar="FILE",
        help="write the derived suite as JSON, to edit and pass to --suite",
    )


def execute(options: Namespace) -> Outcome:
    checked = _checked(options)
    return Outcome(checked.to_dict(), _text(checked))


def _checked(options: Namespace) -> Checked:
    from foldwise.applying.checking import check_problem, check_table
    from foldwise.reading import ReadOptions

    given = problem_values(options)
    files = {"data_docs": options.data_docs, "save_suite": options.save_suite}
    if is_problem_file(options.data) or "target" in given:
        return check_problem(problem_from(options), **files)
    if stranded := [f"--{name.replace('_', '-')}" for name in given if name not in NEED_NO_TARGET]:
        raise InputError(f"Without a target, {listed(stranded)} cannot apply.", "Add --target COL.")
    return check_table(options.data, ReadOptions(**reading_values(options)), **given, **files)


def _text(checked: Checked) -> str:
    from foldwise.core.wording import shortened

    target = checked.target
    uses = {
        name: reason if reason in ("weight", "exposure") else f"left out: {reason}"
        for name, reason in checked.excluded.items()
    }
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
    if split := checked.split:
        lines.append(f"Split: {split.kind}; the hold-out is {split.holdout}.")
        if not {"split_inferred", "two_uses"} & {finding.code for finding in checked.findings}:
            lines.append(split.reason)
    return "\n".join([*lines, "", *(finding_lines(checked.findings) or ["No findings."])])


def _values(column: dict[str, Any]) -> str:
    from foldwise.core.wording import cell_text

    if column.get("min") is not None:
        return " to ".join(cell_text(column[end], column["type"]) for end in ("min", "max"))
    return f"{column['distinct']:,} distinct" if "distinct" in column else ""
