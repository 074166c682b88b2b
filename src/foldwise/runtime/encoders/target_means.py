"""The mean of the target, and the count, at each level of a category."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.encoders.base import Feature, Matrix, Targets

# A level's mean is drawn to the overall mean as if by this many further rows.
PRIOR_ROWS = 10


@dataclass(eq=False)
class TargetMeans:
    """For the columns with more than `fewest` levels, unless nearly every row has its own.

    `summaries` has a row for each of the sorted `keys`, and a last one for unknown levels.
    """

    gives_measures: ClassVar[bool] = True
    fewest: int
    columns: list[int] = field(init=False)
    keys: Matrix = field(init=False)
    summaries: Matrix = field(init=False)

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        parts = [*(f"target mean {i + 1}" for i in range(targets.centred.shape[1])), "log count"]
        self.columns, features = [], []
        keys, learned = [rows.keys[:0]], [np.empty((0, len(parts)))]
        blocks = [np.empty((len(rows), 0))]
        for column, name in enumerate(rows.labelled):
            seen, codes = rows.renumbered(column)
            if targets.centred.size and self.fewest < len(seen) < 0.95 * targets.weight.sum():
                self.columns.append(column)
                keys.append(rows.keys[seen])
                learned.append(summaries(codes, targets.centred, targets.weight, len(seen)))
                blocks.append(cross_fitted(codes, targets, len(seen)))
                features += [Feature(f"{name} ({part})", (name,)) for part in parts]
        self.keep(np.concatenate(keys), np.vstack(learned))
        return np.hstack(blocks), features

    def keep(self, keys: Matrix, learned: Matrix) -> None:
        self.keys = np.sort(keys)
        self.summaries = np.pad(learned[keys.argsort()], [(0, 1), (0, 0)]).astype(np.float32)

    def transform(self, rows: Columnar) -> Matrix:
        found: Matrix = self.summaries[rows.positions(self.keys, self.columns)]
        return found.reshape(len(rows), len(self.columns) * self.summaries.shape[1])


def cross_fitted(codes: Matrix, targets: Targets, levels: int) -> Matrix:
    """Each row's summaries from the other rows, so that its own target cannot reach a model."""
    inner = targets.inner_folds
    found = np.zeros((len(codes), targets.centred.shape[1] + 1))
    for fold in np.unique(inner):
        own = inner == fold
        found[own] = summaries(codes, targets.centred, targets.weight * ~own, levels)[codes[own]]
    return found


def summaries(codes: Matrix, centred: Matrix, weight: Matrix, levels: int) -> Matrix:
    counts = np.bincount(codes, weight, levels)
    means = [np.bincount(codes, weight * y, levels) / (counts + PRIOR_ROWS) for y in centred.T]
    # Counts are per 1,000 rows, so that a part of the rows gives the scale of the whole.
    return np.column_stack([*means, np.log1p(1000 * counts / (weight.sum() or 1))])
