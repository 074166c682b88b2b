"""The user's own formulas, computed inside the model."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.encoders.base import ColumnEncoder, Feature, Matrix, Targets
from foldwise.runtime.formulas import Tree, columns_of, evaluate


@dataclass(eq=False)
class Derived(ColumnEncoder):
    """A feature for each of `formulas`, which see a column in `bounds` kept within them."""

    reads_hidden: ClassVar[bool] = True
    formulas: dict[str, Tree]
    bounds: dict[str, list[float]] = field(default_factory=dict)

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        features = [Feature(name, tuple(columns_of(tree))) for name, tree in self.formulas.items()]
        return self.transform(rows), features

    def transform(self, rows: Columnar) -> Matrix:
        def column(name: str) -> Matrix:
            cells = rows.cells(name)
            if name not in self.bounds:
                return cells
            low, high = self.bounds[name]
            return cells.clip(low, high)

        values = [evaluate(tree, column) for tree in self.formulas.values()]
        return np.array(values, dtype=float).T
