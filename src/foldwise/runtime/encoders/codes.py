"""Whole numbers that are codes: their target means go beside the numbers themselves."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.encoders.base import ColumnEncoder, Feature, Matrix, Targets
from foldwise.runtime.encoders.groups import MOST_FEATURES, GroupStatistics, Statistic
from foldwise.runtime.encoders.target_means import cross_fitted

FEWEST_LEVELS, MOST_KNOTS = 6, 10
ROWS_TO_TEST = 30_000


@dataclass(eq=False)
class Codes(ColumnEncoder):
    """A column is taken for codes if a value's own mean of the target predicts, on other rows,
    what a curve through the values in their order does not, by this many `standard_errors`.
    """

    standard_errors: float = 5

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        some = slice(None, None, -(-len(rows) // ROWS_TO_TEST))
        sample = targets.take(some)
        evidence = {
            j: _evidence(rows.numbers[some, j], sample)
            for j, name in enumerate(rows.names)
            if rows.sources[j] == (name,) and targets.names
        }
        ranked = sorted(evidence, key=lambda j: -evidence[j])
        wanted = [
            Statistic((j,), target)
            for j in ranked
            if evidence[j] > self.standard_errors
            for target in [*range(len(targets.names)), None]
        ]
        self.statistics = GroupStatistics(wanted[:MOST_FEATURES])
        return self.statistics.fit_transform(rows, targets)

    def transform(self, rows: Columnar) -> Matrix:
        return self.statistics.transform(rows)


def _evidence(values: Matrix, targets: Targets) -> float:
    """In standard errors, for the class or value where it is strongest."""
    known = ~np.isnan(values)
    if (values[known] % 1).any():
        return 0
    levels, codes = np.unique(values[known], return_inverse=True)
    if not FEWEST_LEVELS <= len(levels) <= len(codes) / 2:
        return 0
    targets = targets.take(known)
    weight, counts = targets.weight, np.bincount(codes, targets.weight)
    passed = counts.cumsum() - counts / 2
    knots = np.linspace(passed[0], passed[-1], min(MOST_KNOTS, len(levels) // 2))
    hats = (1 - np.abs(passed[:, None] - knots) / (knots[1] - knots[0])).clip(0)
    sums = np.column_stack([np.bincount(codes, weight * y) for y in targets.centred.T])
    trend = hats @ np.linalg.lstsq((hats.T * counts) @ hats, hats.T @ sums, rcond=None)[0]
    left = targets.centred - trend[codes]
    gains = left**2 - (left - cross_fitted(codes, replace(targets, centred=left))[0][:, :-1]) ** 2
    return float((weight @ gains / np.sqrt(weight @ gains**2 + 1e-12)).max())
