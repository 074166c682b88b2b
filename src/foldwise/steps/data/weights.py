"""`--weight` and `--exposure`: how much each row counts, and how long it was at risk."""

from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.core.rows import Rows
from foldwise.core.shell import command
from foldwise.reading import TypedTable
from foldwise.steps.problem.problem import Problem


def counted_rows(
    table: TypedTable, problem: Problem, chosen: Array, findings: list[Finding], where: str = ""
) -> Array:
    """The mask `chosen` without rows of no weight or exposure. Bad values are refused."""
    for option, name in (("weight", problem.weight), ("exposure", problem.exposure)):
        if name is None:
            continue
        cells = table.keeping([name]).typed[name]
        if cells.dtype.kind != "f":
            raise InputError(
                f"--{option} needs numbers, but '{name}' holds {listed(cells.unique(), 3)}.",
                f"Name another column, or add {command('--type', f'{name}=number')}.",
            )
        values = cells.to_numpy()
        if (bad := chosen & ~(np.isfinite(values) & (values >= 0))).any():
            raise InputError(
                f"The {option} '{name}' is blank or negative in {bad.sum():,} rows{where} (rows "
                f"{listed(cells.index[bad], 5)}).",
                "Correct them, or leave those rows out"
                + ("." if where else f" with {command('--where', f'`{name}` >= 0')}."),
            )
        if (zero := chosen & (values == 0)).any():
            message = f"{zero.sum():,} rows{where} have a '{name}' of 0 and are left out."
            findings.append(Finding("zero_weight", "note", message, [name]))
            chosen = chosen & ~zero
    return chosen


def weighted(rows: Rows, problem: Problem) -> Rows:
    if problem.weight is None:
        return rows
    return replace(rows, weight=rows.table[problem.weight].to_numpy(dtype=float))
