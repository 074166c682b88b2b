"""Statistics of the rows that agree in a group of columns."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foldwise.runtime.columnar import Columnar, find
from foldwise.runtime.costs import Work
from foldwise.runtime.encoders.base import ColumnEncoder, Feature, Matrix, Targets
from foldwise.runtime.encoders.target_means import cross_fitted

# Groups are small, so their means are drawn less to the overall mean than a category's.
PRIOR_ROWS = 3
# A key is 32 bits: the feature's number, then a hash of the cells.
HASH_BITS = 26
MOST_FEATURES = 2 ** (32 - HASH_BITS)


@dataclass(frozen=True)
class Statistic:
    """Of the rows with equal `cells` (positions as in `Columnar.cell_keys`): the mean of target
    number `target`, or how far number `measure` lies from its mean, or else their count.
    """

    cells: tuple[int, ...]
    target: int | None = None
    measure: int | None = None


@dataclass(eq=False)
class GroupStatistics(ColumnEncoder):
    """`values` has one for each of the sorted `keys`, and a last one for unknown groups.

    `members`, (cells, features), marks each feature's group among `cells`. The features at
    `deviations` are subtracted from the numbers at `measures`, less their `centres`.
    """

    wanted: list[Statistic]

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        features = [_feature(statistic, rows, targets) for statistic in self.wanted]
        matrix, tables = self.learn(rows, targets)
        keys = [np.empty(0, np.uint32)]
        keys += [np.uint32(j << HASH_BITS) | hashes for j, (hashes, _) in enumerate(tables)]
        self.keys = np.concatenate(keys)
        self.values = np.concatenate([*(values for _, values in tables), np.zeros(1, np.float32)])
        # The arrays say it all, and store far quicker.
        self.wanted = []
        return matrix, features

    def learn(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[tuple[Matrix, Matrix]]]:
        """The cross-fitted features, and each one's sorted hashes and their values."""
        self.cells = np.array(sorted({c for each in self.wanted for c in each.cells}), dtype=int)
        members = [[cell in each.cells for each in self.wanted] for cell in self.cells]
        self.members = np.array(members, np.uint64).reshape(len(self.cells), len(self.wanted))
        self.deviations = np.flatnonzero([each.measure is not None for each in self.wanted])
        self.measures = np.array([self.wanted[j].measure for j in self.deviations], dtype=int)
        numbers = rows.numbers[:, self.measures]
        self.centres = (
            targets.weight
            @ np.nan_to_num(numbers)
            / (targets.weight @ ~np.isnan(numbers)).clip(1e-9)
        )
        averaged = dict(zip(self.deviations, np.nan_to_num(numbers - self.centres).T, strict=True))
        for j, statistic in enumerate(self.wanted):
            if statistic.target is not None:
                averaged[j] = targets.centred[:, statistic.target]

        keys, tables = rows.cell_keys(self.cells), {}
        matrix = np.empty((len(rows), len(self.wanted)), np.float32, order="F")
        for cells in dict.fromkeys(each.cells for each in self.wanted):
            own = [j for j, each in enumerate(self.wanted) if each.cells == cells]
            codes, hashes = pd.factorize(_shortened(keys @ self.members[:, own[0]]), sort=True)
            means = [j for j in own if j in averaged]
            centred = np.array([averaged[j] for j in means]).reshape(-1, len(rows)).T
            found, whole = cross_fitted(codes, replace(targets, centred=centred), PRIOR_ROWS)
            for j in own:
                at = means.index(j) if j in means else -1
                matrix[:, j], tables[j] = found[:, at], (hashes, whole[:, at])
        return self._with_deviations(matrix, rows), [tables[j] for j in sorted(tables)]

    def transform(self, rows: Columnar) -> Matrix:
        keys = _shortened(rows.cell_keys(self.cells) @ self.members)
        keys |= np.arange(keys.shape[1], dtype=np.uint32) << HASH_BITS
        # One feature after another, so that its part of the table stays in the processor's cache.
        return self._with_deviations(self.values[find(self.keys, keys.T)].T, rows)

    def row_work(self) -> Work:
        return Work({"predict.input": 5 * self.members.shape[1]})

    def _with_deviations(self, means: Matrix, rows: Columnar) -> Matrix:
        if len(self.deviations):
            centred = (rows.numbers[:, self.measures] - self.centres).clip(-1e30, 1e30)
            means[:, self.deviations] = centred - means[:, self.deviations]
        return means


def _shortened(hashes: Matrix) -> Matrix:
    return (hashes >> np.uint64(64 - HASH_BITS)).astype(np.uint32)


def _feature(statistic: Statistic, rows: Columnar, targets: Targets) -> Feature:
    names = [*rows.names, *rows.labelled]
    group, used = " & ".join(names[cell] for cell in statistic.cells), list(statistic.cells)
    if statistic.measure is not None:
        name = f"{names[statistic.measure]} less its mean by {group}"
        return Feature(name, rows.sources_of([statistic.measure, *used]))
    what = "log count" if statistic.target is None else targets.names[statistic.target]
    return Feature(f"{group} ({what})", rows.sources_of(used))
