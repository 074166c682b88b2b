"""An indicator for each common level of a category."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.encoders.base import ColumnEncoder, Feature, Matrix, Targets

RAREST_LEVEL = 3


@dataclass(eq=False)
class Indicators(ColumnEncoder):
    """At most `most` for each of `columns`. `slots` is the output of each of the sorted `keys`."""

    gives_measures: ClassVar[bool] = False
    columns: list[int]
    most: int

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        shown, features = [], []
        for column in self.columns:
            seen, counts = rows.counted(column, targets.weight)
            commonest = np.argsort(-counts, kind="stable")
            if len(seen) > min(self.most, 8):
                commonest = commonest[counts[commonest] >= RAREST_LEVEL]
            # Of two levels, the rarer one's indicator says it all.
            levels = seen[commonest[: self.most] if len(seen) > 2 else commonest[1:]]
            name = rows.labelled[column]
            shown += list(levels)
            features += [
                Feature(f"{name} = {rows.values[i] or '(blank)'}", (name,)) for i in levels
            ]
        self.show(rows.keys[shown])
        return self.transform(rows), features

    def show(self, keys: Matrix) -> None:
        self.keys, self.slots = np.sort(keys), np.append(keys.argsort(), len(keys))

    def transform(self, rows: Columnar) -> Matrix:
        # The last column takes the levels without an indicator.
        matrix = np.zeros((len(rows), len(self.slots)), dtype=bool)
        slots = self.slots[rows.positions(self.keys, self.columns)]
        matrix[np.arange(len(rows))[:, None], slots] = True
        return matrix[:, :-1]
