"""Which of some new rows a model was trained on. Its scores there would flatter it."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.rows import Rows, Target
from foldwise.reading import TypedTable
from foldwise.reading.new_rows import typed_where_present
from foldwise.steps.data.hashing import row_hashes
from foldwise.steps.data.sides import labelled_hashes

if TYPE_CHECKING:
    from foldwise.tracking.promotion.exposure import Exposure

# With fewer repeats than this in training, two equal rows are the same row.
RARE_REPEATS = 0.02


class TrainedRows:
    """Two tests. A row is `seen` if its features are those of a training row that had no equal.

    A row that equals a training row, target included, may be a new one that is alike by chance.
    Such rows count as trained on where an id or the rest of the file speaks against chance.
    """

    def __init__(self, exposure: Exposure, refitted: bool) -> None:
        self._columns, self._features = exposure.columns, exposure.features
        self._unique = np.sort(exposure.features_trained)
        trained = np.concatenate([exposure.trained, *([exposure.held_out] * refitted)])
        self._copies = pd.Series(trained).value_counts()
        self._repeats = 1 - len(self._unique) / len(exposure.trained)
        self._has_unit = exposure.unit is not None
        self.held_out = len(exposure.held_out)

    def marks(self, batch: TypedTable) -> pd.DataFrame:
        """`seen`, and `row_hash`, which lacks the target; 0 where the rows lack a column."""
        keys = [spec for spec in self._columns if spec.name not in self._features]
        typed = batch.typed.assign(**typed_where_present(batch.raw, keys))

        def hashes(names: list[str]) -> Array:
            return row_hashes(typed, names if all(name in typed for name in names) else [])

        seen = np.isin(hashes(self._features), self._unique)
        whole = hashes([spec.name for spec in self._columns])
        return pd.DataFrame({"seen": seen, "row_hash": whole}, batch.typed.index)

    def among(self, marks: pd.DataFrame, y: Array, target: Target) -> Array:
        """Which of these labelled rows were trained on."""
        seen = marks["seen"].to_numpy()
        labels = labelled_hashes(Rows(marks, y, y, y), [], target)
        hashes = pd.Series(marks["row_hash"].to_numpy() + labels)
        copies = self._copies.reindex(hashes, fill_value=0).to_numpy()
        equal = hashes.groupby(hashes).cumcount().to_numpy() < copies
        holds_training_rows = seen.mean() > 0.5 or equal.sum() > 0.98 * self._copies.sum()
        has_ids = self._has_unit and marks["row_hash"].all()
        if has_ids and (seen & ~equal).mean() <= self._repeats + RARE_REPEATS:
            # Too few to be training rows under new ids or labels: they are others that look alike.
            return np.asarray(equal)
        never_by_chance = self._has_unit or self._repeats < RARE_REPEATS
        return np.asarray(seen | (equal & (never_by_chance or holds_training_rows)))
