"""How `--increasing` and `--decreasing` pass between derived columns and their inputs."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.shell import command
from foldwise.core.training import Training
from foldwise.runtime.columnar import Columnar
from foldwise.runtime.formulas import Tree, columns_of, evaluate

SWEPT_ROWS, SWEPT_VALUES = 2000, 50


@dataclass(frozen=True)
class Directions:
    """`signs` are +1 or -1 by column, derived ones included. The model may read the `hidden`
    columns only through formulas, which keep their direction within the `bounds` of their inputs.
    """

    signs: dict[str, int]
    hidden: list[str]
    bounds: dict[str, list[float]]


def directions_of(training: Training) -> Directions:
    options, formulas, rows = training.options, training.derived, training.columnar
    signs = dict.fromkeys(options.increasing, 1) | dict.fromkeys(options.decreasing, -1)
    for name in signs:
        _check_column(name, training)
    hidden = list(training.only_derived_from)
    # What raises a derived column must not lower the prediction by another way.
    for name in [name for name in formulas if name in signs]:
        for column in columns_of(formulas[name]):
            if slope := _slope(formulas[name], column, rows):
                signs.setdefault(column, signs[name] * slope)
            else:
                hidden.append(column)
    bounds = {}
    for name, tree in formulas.items():
        for column in [column for column in columns_of(tree) if column in signs]:
            sign = signs[column] * _slope(tree, column, rows)
            if not sign or signs.setdefault(name, sign) != sign:
                raise InputError(
                    f"The prediction must move one way with '{column}', but through the derived "
                    f"'{name}' it could move the other way.",
                    f"Change '{name}' so that it only rises or only falls with '{column}' and has "
                    "a value throughout, as log(x + 1) has, or leave out one of the options.",
                )
            cells = rows.cells(column)
            bounds[column] = [float(np.nanmin(cells)), float(np.nanmax(cells))]
    return Directions(signs, hidden, bounds)


def _check_column(name: str, training: Training) -> None:
    options = training.options
    option = "--increasing" if name in options.increasing else "--decreasing"
    if name in options.increasing and name in options.decreasing:
        raise InputError(f"'{name}' is both --increasing and --decreasing.", "Leave one out.")
    if name not in training.features and name not in training.derived:
        raise InputError(
            f"{option} names '{name}', which the model does not learn from.",
            f"Leave the option out, or use the column: {command('--keep', name)}.",
        )
    if name in training.columnar.labelled:
        raise InputError(
            f"{option} needs numbers or dates, and '{name}' holds labels, which have no order.",
            f"If they are numbers, say so: {command('--type', f'{name}=number')}.",
        )


def _slope(tree: Tree, column: str, rows: Columnar) -> int:
    """+1 or -1 if the formula only rises or only falls over the column's range, else 0."""
    cells = {name: rows.cells(name) for name in columns_of(tree)}
    if cells[column].dtype == object or np.isnan(cells[column]).all():
        return 0
    numbers = [np.nan_to_num(each) for each in cells.values() if each.dtype != object]
    extremes = [at for each in numbers for at in (each.argmin(), each.argmax())]
    some = np.union1d(np.arange(0, len(rows), -(-len(rows) // SWEPT_ROWS)), extremes)
    usual = np.nanquantile(cells[column], np.linspace(0, 1, SWEPT_VALUES))
    swept = np.union1d(usual, np.linspace(usual[0], usual[-1], SWEPT_VALUES))
    grid = {name: each[some, None] for name, each in cells.items()} | {column: swept[None]}
    values = evaluate(tree, grid.__getitem__).astype(float)
    if (np.isnan(values).any(axis=1) != np.isnan(values).all(axis=1)).any():
        return 0
    steps = np.diff(values, axis=1)
    return int((steps > 0).any()) - int((steps < 0).any())
