"""`--derive`: named formulas, which the model computes from the raw columns."""

import re
from dataclasses import replace

from foldwise.core.errors import InputError
from foldwise.core.rows import Rows
from foldwise.core.shell import command
from foldwise.reading import TypedTable
from foldwise.runtime.cell_text import fold
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.data.expressions import Expression
from foldwise.steps.problem.problem import Problem

DEFINITION = re.compile(r"\s*(?:`([^`]+)`|([^=<>!`]*[^=<>!`\s]))\s*=(?!=)(.*)", re.DOTALL)


def parse_derived(problem: Problem, table: TypedTable) -> dict[str, Expression]:
    """Each formula by its name. A formula may use those before it."""
    barred = {getattr(problem, role): role for role in ("id", "group", "exposure", "target")}
    derived: dict[str, Expression] = {}
    for definition in problem.derive:
        match = DEFINITION.fullmatch(definition)
        if not match:
            raise InputError(
                f"'{definition[:200]}' does not name the column that it derives.",
                f"Write it as in {command('--derive', 'ratio = debt / income')}.",
            )
        name = match[1] or match[2]
        if fold(name) in {*map(fold, [*table.raw.columns, *derived])}:
            raise InputError(
                f"--derive names its column '{name}', but there is one of that name already.",
                "Give the derived column another name.",
            )
        derived[name] = formula = Expression(match[3].strip(), table, derived, as_in_model=True)
        if column := next((column for column in formula.columns if column in barred), None):
            raise InputError(
                f"'{name}' is derived from '{column}', which is the --{barred[column]} column.",
                "Derive it from columns that a model may learn from.",
            )
        values = formula.values(table.keeping(formula.columns).typed)
        if (values != values).all():
            raise InputError(
                f"'{name}' has no value in any row.",
                "Look for blank columns, a division by zero, or the logarithm of zero or less.",
            )
    return derived


def inputs_of(derived: dict[str, Expression]) -> list[str]:
    return list(dict.fromkeys(name for formula in derived.values() for name in formula.columns))


def derived_specs(derived: dict[str, Expression]) -> dict[str, ColumnSpec]:
    return {n: ColumnSpec(n, "boolean" if f.is_condition else "number") for n, f in derived.items()}


def with_derived(rows: Rows, derived: dict[str, Expression], names: tuple[str, ...]) -> Rows:
    """The rows with the derived columns among `names`. The model computes its own."""
    added = {n: f.values(rows.table).astype(float) for n, f in derived.items() if n in names}
    return replace(rows, table=rows.table.assign(**added)) if added else rows
