"""The training rows as the checks see them: a bounded, shuffled sample, held as numbers."""

from functools import cached_property

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.training import Training

MOST_ROWS = 20_000
MOST_CELLS = 4_000_000
FEWEST_ROWS = 500
ROWS_OF_EACH_CLASS = 100


class Sample:
    """`table`, `y` and `units` are the sample. It does not follow `--seed`, and so no seed makes
    a finding go away.
    """

    def __init__(self, training: Training) -> None:
        self.training = training
        self.target = training.target
        self.positions = _sample_positions(training)
        rows = training.rows.take(self.positions)
        self.table, self.y, self.units = rows.table, rows.y, rows.units
        self._values: dict[str, Array] = {}

    def features(self, *types: str) -> list[str]:
        return [name for name in self.training.features if self.type_of(name) in types]

    def type_of(self, name: str) -> str:
        return self.training.columns[name].type

    def is_ordered(self, name: str) -> bool:
        return self.table[name].dtype.kind in "fM"

    def values(self, name: str) -> Array:
        """Numbers, days for dates, or arbitrary codes for text; NaN where blank."""
        if name not in self._values:
            self._values[name] = _as_numbers(self.table[name])
        return self._values[name]

    @cached_property
    def blanks(self) -> pd.DataFrame:
        """Where each feature that has blanks is blank, over all the training rows."""
        table = self.training.rows.table
        masks = ((name, table[name].isna().to_numpy()) for name in self.training.features)
        return pd.DataFrame({name: blank for name, blank in masks if blank.any()})

    @cached_property
    def row_numbers(self) -> Array:
        return np.asarray(self.table.index, dtype=float)

    @cached_property
    def graded_y(self) -> Array:
        """Class positions, or ranks, which no outlier can dominate."""
        return self.y if self.target.classes else ranks(self.y)


def _as_numbers(values: pd.Series) -> Array:
    if values.dtype.kind == "M":
        return np.asarray((values - pd.Timestamp(0)) / pd.Timedelta(days=1), dtype=float)
    if values.dtype.kind == "f":
        return np.asarray(values, dtype=float)
    codes = pd.factorize(values)[0]
    return np.asarray(np.where(codes < 0, np.nan, codes))


def ranks(values: Array) -> Array:
    """Equal values share their mean rank."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - counts / 2)[level])


def _sample_positions(training: Training) -> Array:
    order = np.random.default_rng(0).permutation(len(training.rows))
    size = int(np.clip(MOST_CELLS // max(len(training.features), 1), FEWEST_ROWS, MOST_ROWS))
    chosen = np.arange(len(order)) < size
    if training.target.classes and not chosen.all():
        # A plain sample of a large table could miss a rare class, and any leak of it.
        classes = pd.Series(training.rows.y[order])
        chosen |= classes.groupby(classes).cumcount().to_numpy() < ROWS_OF_EACH_CLASS
    return np.random.default_rng(0).permutation(order[chosen])
