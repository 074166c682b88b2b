"""Numbers, booleans, the parts of dates and the lengths of texts."""

from typing import ClassVar

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.encoders.base import Feature, Matrix, Targets


class Numbers:
    """Passes on the measures that need no learning."""

    gives_measures: ClassVar[bool] = True

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        return rows.numbers, list(map(Feature, rows.names, rows.sources))

    def transform(self, rows: Columnar) -> Matrix:
        return rows.numbers
