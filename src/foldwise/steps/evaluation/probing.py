"""Ask a model "what if this column were otherwise?", within a bounded amount of work."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from foldwise.core.arrays import Array
from foldwise.runtime.model import SupervisedModel
from foldwise.runtime.predictors import BoostedTrees, Forest, KernelExpansion, Network

# A column, positions among the rows, and the cells that those rows get in that column.
Change = tuple[str, Array, Array]


def affordable_rows(model: SupervisedModel, work: float) -> int:
    """How many rows the model predicts in `work` microseconds of a reference core.

    It is reckoned from the model's size and never from a clock, so results repeat.
    """
    members = model.blend.members
    encoders = {id(member.encoder): member.encoder for member in members}.values()
    encoding = sum(len(e.centres_) * (0.05 if e.view == "smooth" else 0.02) for e in encoders)
    outputs = 0.05 * len(members) * max(len(model.classes), 1)
    estimating = sum(_microseconds(member.estimator) for member in members)
    return int(work / (1 + encoding + outputs + estimating))


def _microseconds(estimator: Any) -> float:
    """For one row."""
    if isinstance(estimator, BoostedTrees):
        return 0.06 * estimator.trees
    if isinstance(estimator, Forest):
        depth = np.log2(len(estimator.rows) / len(estimator.roots) + 1)
        return float(0.03 * len(estimator.roots) * depth)
    if isinstance(estimator, KernelExpansion):
        return 0.01 * len(estimator.centres)
    if isinstance(estimator, Network):
        return float(1 + 6e-5 * sum(layer.size for layer in estimator.weights))
    if isinstance(estimator, Pipeline):
        return sum(_microseconds(step) for _, step in estimator.steps)
    # Of any other estimator: a row meets about every number that it keeps, and every tree.
    state = getattr(estimator, "__dict__", {})
    kept = [value for value in state.values() if isinstance(value, np.ndarray)]
    rate = 6e-4 if "support_vectors_" in state else 1e-4
    trees = state.get("n_estimators") or state.get("max_iter") if "max_depth" in state else 0
    largest = max(kept, key=np.size, default=np.empty(0))
    return 0.5 + rate * largest.size + 0.02 * len(np.atleast_2d(largest)) + 0.2 * (trees or 0)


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
