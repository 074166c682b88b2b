"""Differences, sums, products and ratios of two or three numbers."""

from dataclasses import dataclass

import numpy as np

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.costs import Work
from foldwise.runtime.encoders.base import ColumnEncoder, Feature, Matrix, Targets

SIGNS = "-+*/"
UNUSED = len(SIGNS)


@dataclass(eq=False)
class Arithmetic(ColumnEncoder):
    """Each row of `terms` is (a, sign, b, sign, c), for "(a sign b) sign c": positions among the
    numbers and in `SIGNS`. Where the second sign is `UNUSED`, the feature is "a sign b".
    """

    terms: Matrix

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        features = []
        for a, first, b, second, c in self.terms:
            name, used = f"{rows.names[a]} {SIGNS[first]} {rows.names[b]}", [a, b]
            if second != UNUSED:
                name, used = f"({name}) {SIGNS[second]} {rows.names[c]}", [a, b, c]
            features.append(Feature(name, rows.sources_of(used)))
        return self.transform(rows), features

    def transform(self, rows: Columnar) -> Matrix:
        a, first, b, second, c = self.terms.T
        values = rows.numbers[:, a]
        with np.errstate(all="ignore"):
            for signs, others in ((first, rows.numbers[:, b]), (second, rows.numbers[:, c])):
                for sign, operation in enumerate((np.subtract, np.add, np.multiply, np.divide)):
                    operation(values, others, out=values, where=signs == sign)
        # The bound keeps a product within single precision.
        values[~(np.abs(values) < 1e30)] = np.nan
        return values

    def row_work(self) -> Work:
        return Work({"predict.input": len(self.terms)})
