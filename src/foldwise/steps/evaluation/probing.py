"""Ask a model "what if this column were otherwise?", within a bounded amount of work."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.runtime.model import SupervisedModel

# A column, positions among the rows, and the cells that those rows get in that column.
Change = tuple[str, Array, Array]


def affordable_rows(model: SupervisedModel, work: float) -> int:
    """How many rows the model predicts in `work` microseconds of a reference core.

    It is reckoned from the model's size and never from a clock, so results repeat.
    """
    return int(work / model.blend.microseconds())


def estimates_under(
    model: SupervisedModel, typed: pd.DataFrame, changes: list[Change]
) -> list[Array]:
    """The estimates for each change's rows, from one call of the model."""
    ends = np.cumsum([len(rows) for _, rows, _ in changes])
    positions = np.concatenate([rows for _, rows, _ in changes])
    stacked = typed[[column.name for column in model.columns]].take(positions)
    changed: dict[str, Any] = {}
    for (column, rows, cells), end in zip(changes, ends, strict=True):
        if column not in changed:
            changed[column] = stacked[column].to_numpy(copy=True)
        changed[column][end - len(rows) : end] = cells
    stacked = stacked.reset_index(drop=True)
    for column, cells in changed.items():
        stacked[column] = pd.array(cells, dtype=typed[column].dtype)
    return np.split(model.estimates(stacked), ends[:-1])
