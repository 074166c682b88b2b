"""Numbers, booleans, the parts of dates and the lengths of texts."""

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.encoders.base import ColumnEncoder, Feature, Matrix, Targets


class Numbers(ColumnEncoder):
    """Passes on the measures that need no learning."""

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        return rows.numbers, list(map(Feature, rows.names, rows.sources, strict=True))

    def transform(self, rows: Columnar) -> Matrix:
        return rows.numbers
