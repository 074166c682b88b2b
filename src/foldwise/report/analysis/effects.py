"""Partial dependence: the mean estimate as one column is set to each of its usual values."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.evaluation.probing import affordable_rows, estimates_under
from foldwise.steps.training.decisions.significance import spread_sample

WORK = 350_000
MOST_EFFECTS = 4
MOST_VALUES = 9
FEWEST_ROWS, MOST_ROWS = 12, 200


@dataclass(frozen=True)
class Effect:
    """`means` has a row for each of the `values`: class probabilities, or one predicted value."""

    column: ColumnSpec
    values: Array
    means: Array


def column_effects(
    model: SupervisedModel, typed: pd.DataFrame, columns: list[ColumnSpec]
) -> list[Effect]:
    """The effects of the first few of `columns` that take more than one value in `typed`."""
    typed = typed.iloc[spread_sample(len(typed), 2_000)]
    grids: list[tuple[ColumnSpec, Array]] = []
    for spec in (spec for spec in columns if spec.type != "text"):
        if len(grids) < MOST_EFFECTS and len(values := _usual_values(typed[spec.name], spec)) > 1:
            grids.append((spec, values))
    if not grids:
        return []
    each = affordable_rows(model, WORK) // sum(len(values) for _, values in grids)
    rows = spread_sample(len(typed), int(np.clip(each, FEWEST_ROWS, MOST_ROWS)))
    changes = [
        (spec.name, rows, values[[position] * len(rows)])
        for spec, values in grids
        for position in range(len(values))
    ]
    means = iter(estimates.mean(axis=0) for estimates in estimates_under(model, typed, changes))
    return [
        Effect(spec, values, np.vstack([next(means) for _ in values])) for spec, values in grids
    ]


def _usual_values(cells: pd.Series, spec: ColumnSpec) -> Array:
    known = cells.dropna()
    if spec.type not in ("number", "datetime", "boolean"):
        counts = known.value_counts()
        return np.asarray(
            counts.index[counts >= max(3, 0.02 * len(cells))][:MOST_VALUES], dtype=object
        )
    ordered = np.sort(known.to_numpy())
    if len(distinct := np.unique(ordered)) <= MOST_VALUES:
        return distinct

    def spaced(values: Array) -> Array:
        return np.unique(values[(np.linspace(0.02, 0.98, MOST_VALUES) * len(values)).astype(int)])

    # A column that is nearly always zero has its story among the other values.
    return usual if len(usual := spaced(ordered)) > 3 else spaced(distinct)
