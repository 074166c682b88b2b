"""The mean of the target, and the count, at each level of a category."""

from dataclasses import dataclass

import numpy as np

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.encoders.base import INNER_FOLDS, ColumnEncoder, Feature, Matrix, Targets

# A level's mean is drawn to the overall mean as if by this many further rows.
PRIOR_ROWS = 10


@dataclass(eq=False)
class TargetMeans(ColumnEncoder):
    """For the columns with more than `fewest` levels, unless nearly every row has its own.

    `summaries` has a row for each of the sorted `keys`, and a last one for unknown levels.
    """

    fewest: int

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        parts = [*targets.names, "log count"]
        self.columns: list[int] = []
        features = []
        keys, learned = [rows.keys[:0]], [np.empty((0, len(parts)))]
        blocks = [np.empty((len(rows), 0))]
        for column, name in enumerate(rows.labelled):
            seen, codes = rows.renumbered(column)
            if targets.names and self.fewest < len(seen) < 0.95 * targets.weight.sum():
                self.columns.append(column)
                keys.append(rows.keys[seen])
                found, whole = cross_fitted(codes, targets)
                blocks.append(found)
                learned.append(whole)
                features += [Feature(f"{name} ({part})", (name,)) for part in parts]
        self.keep(np.concatenate(keys), np.vstack(learned))
        return np.hstack(blocks), features

    def keep(self, keys: Matrix, learned: Matrix) -> None:
        self.keys = np.sort(keys)
        self.summaries = np.pad(learned[keys.argsort()], [(0, 1), (0, 0)]).astype(np.float32)

    def transform(self, rows: Columnar) -> Matrix:
        found: Matrix = self.summaries[rows.positions(self.keys, self.columns)]
        return found.reshape(len(rows), len(self.columns) * self.summaries.shape[1])


def cross_fitted(
    codes: Matrix, targets: Targets, prior: float = PRIOR_ROWS
) -> tuple[Matrix, Matrix]:
    """Target means and the log count: for each row from the rows of the other inner folds, so
    that its own target cannot reach a model, and for each level from all rows.
    """
    levels = codes.max() + 1
    places = targets.inner_folds * levels + codes
    totals = [
        np.bincount(places, targets.weight * y, INNER_FOLDS * levels).reshape(INNER_FOLDS, levels)
        for y in [*targets.centred.T, 1]
    ]
    # Each inner fold's row sums the other folds; the last row sums them all.
    others = 1 - np.eye(INNER_FOLDS + 1, INNER_FOLDS)
    *sums, counts = (others @ each for each in totals)
    # Counts are per 1,000 rows, so that a part of the rows gives the scale of the whole.
    shares = 1000 * counts / counts.sum(axis=1, keepdims=True).clip(1e-9)
    columns = [*(each / (counts + prior) for each in sums), np.log1p(shares)]
    found = np.stack(columns, axis=-1, dtype=np.float32)
    return found.reshape(-1, len(columns))[places], found[-1]
