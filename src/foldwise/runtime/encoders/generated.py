"""Features of several columns: many are proposed, and small boosted models pick the best."""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.costs import Work
from foldwise.runtime.encoders.arithmetic import SIGNS, UNUSED, Arithmetic
from foldwise.runtime.encoders.base import ColumnEncoder, Feature, Matrix, Targets, digest
from foldwise.runtime.encoders.groups import GroupStatistics, Statistic
from foldwise.runtime.encoders.target_means import cross_fitted

ROWS_FOR_GROUPS, ROWS_FOR_GAINS = 30_000, 8_000
MOST_RANKED_CELLS = 2_000_000
SEARCHED_TARGETS = 3
# How many of the leading columns go into each sort of proposal.
IN_ARITHMETIC, EXTENDED, IN_DEVIATIONS = 10, 6, 5
IN_GROUPS_OF = {1: 20, 2: 9, 3: 6}
IN_WHOLE_ROW = 30
# Stored means and counts of all groups together, at 8 bytes each.
MOST_STORED = 250_000
PROBE = {
    "objective": "regression",
    "num_leaves": 16,
    "min_data_in_leaf": 10,
    "learning_rate": 0.12,
    "extra_trees": True,
    "max_bin": 31,
    "bin_construct_sample_cnt": 2000,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}


@dataclass(eq=False)
class Generated(ColumnEncoder):
    """At most `most` features, none of which reads a column in `spared`.

    The proposals are arithmetic on the leading numbers; the counts and target means of single
    columns, pairs, triples and the whole row; and deviations from group means. The best pairs of
    numbers are then combined with a third, and all are ranked again.
    """

    most: int = 40
    spared: tuple[str, ...] = ()

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        some = slice(None, None, -(-len(rows) // ROWS_FOR_GROUPS))
        sample = rows.take(some), targets.take(some)
        # The families and seeds that fit the same rows share one search.
        key = ("generated", digest(*sample), self.most, self.spared)
        chosen = rows.cache.get(key, lambda: self._search(*sample)) if targets.names else []
        self.arithmetic = _arithmetic([each for each in chosen if isinstance(each, tuple)])
        wanted = [each for each in chosen if isinstance(each, Statistic)]
        self.statistics = GroupStatistics(_storable(wanted, rows))
        numbers, named = self.arithmetic.fit_transform(rows, targets)
        statistics, more = self.statistics.fit_transform(rows, targets)
        return np.hstack([numbers, statistics]), named + more

    def transform(self, rows: Columnar) -> Matrix:
        return np.hstack([self.arithmetic.transform(rows), self.statistics.transform(rows)])

    def planned_width(self, rows: Columnar, targets: Targets) -> int:
        return self.most

    def fitting_work(self, rows: int) -> Work:
        searched = 1500 * min(rows, ROWS_FOR_GAINS) + 300 * min(rows, ROWS_FOR_GROUPS)
        return Work({"encode.column": 400, "encode.cell": searched + 3 * self.most * rows})

    def row_work(self) -> Work:
        return self.arithmetic.row_work() + self.statistics.row_work()

    def _search(self, rows: Columnar, targets: Targets) -> list[tuple[int, ...] | Statistic]:
        plain = [rows.numbers]
        for column in range(len(rows.labelled)):
            plain.append(cross_fitted(rows.renumbered(column)[1], targets)[0][:, :1])
        cells = np.hstack(plain).astype(np.float32)
        ranked = np.argsort(-_gains(cells, targets, rounds=50, share=0.5), kind="stable")
        usable = [int(j) for j in ranked if not set(rows.sources_of([j])) & set(self.spared)][:60]
        levels = {j: _levels(rows, (j,)) for j in usable}
        numbers = [j for j in usable if j < len(rows.names) and levels[j] > 2][:IN_ARITHMETIC]
        repeating = [j for j in usable if _repeats(j, levels[j], rows)]
        terms = [(a, s, b, UNUSED, a) for a, b in combinations(numbers, 2) for s in range(UNUSED)]
        statistics = _statistics(repeating, numbers, rows, targets)

        some = slice(None, None, -(-len(rows) // ROWS_FOR_GAINS))
        grouped = GroupStatistics(statistics).learn(rows, targets)[0][some]
        rows, targets, cells = rows.take(some), targets.take(some), cells[some][:, ranked[:60]]

        def best(proposals: list[tuple[int, ...] | Statistic]) -> list[tuple[int, ...] | Statistic]:
            own = [each for each in proposals if isinstance(each, tuple)]
            others = [each for each in proposals if isinstance(each, Statistic)]
            at = [statistics.index(each) for each in others]
            blocks = [cells, _arithmetic(own).transform(rows), grouped[:, at]]
            gains = _gains(np.hstack(blocks, dtype=np.float32), targets, rounds=90, share=0.25)
            gains, listed = gains[cells.shape[1] :], [*own, *others]
            return [listed[j] for j in np.argsort(-gains, kind="stable")[: self.most] if gains[j]]

        chosen = best([*terms, *statistics])
        pairs = [each for each in chosen if isinstance(each, tuple)][:EXTENDED]
        further = product(pairs, range(len(SIGNS)), numbers[:8])
        longer = [(*pair[:3], sign, third) for pair, sign, third in further]
        return best([*chosen, *longer]) if longer else chosen


def _arithmetic(terms: list[tuple[int, ...]]) -> Arithmetic:
    return Arithmetic(np.array(terms, dtype=int).reshape(-1, 5))


def _levels(rows: Columnar, cells: tuple[int, ...]) -> int:
    return len(pd.unique(rows.cell_keys(np.array(sorted(cells))).sum(axis=1)))


def _repeats(cell: int, levels: int, rows: Columnar) -> bool:
    if cell >= len(rows.names):
        return 1 < levels < 0.9 * len(rows)
    # New rows come on new days, so a day's own mean would be of no use.
    return 1 < levels < 0.3 * len(rows) and not rows.names[cell].endswith(" (days)")


def _statistics(
    repeating: list[int], numbers: list[int], rows: Columnar, targets: Targets
) -> list[Statistic]:
    groups = [g for size, n in IN_GROUPS_OF.items() for g in combinations(repeating[:n], size)]
    groups += [tuple(repeating[:IN_WHOLE_ROW])] * (len(repeating) > max(IN_GROUPS_OF))
    # A category alone has its target means already.
    groups = [group for group in groups if len(group) > 1 or group[0] < len(rows.names)]
    of_each = [*range(min(len(targets.names), SEARCHED_TARGETS)), None]
    found = [
        Statistic(group, target)
        for group in groups
        if _levels(rows, group) < 0.9 * len(rows)
        for target in of_each
    ]
    pairs = product(repeating[:IN_DEVIATIONS], numbers[:IN_DEVIATIONS])
    return found + [Statistic((cell,), measure=number) for cell, number in pairs if cell != number]


def _storable(wanted: list[Statistic], rows: Columnar) -> list[Statistic]:
    """The first that fit in `MOST_STORED`."""
    sizes = {cells: _levels(rows, cells) for cells in {each.cells for each in wanted}}
    kept, room = [], MOST_STORED
    for statistic in wanted:
        if sizes[statistic.cells] <= room:
            kept.append(statistic)
            room -= sizes[statistic.cells]
    return kept


def _gains(matrix: Matrix, targets: Targets, rounds: int, share: float) -> Matrix:
    """What each column takes off the squared error of randomised boosted trees."""
    import lightgbm

    step = max(-(-len(matrix) // ROWS_FOR_GAINS), -(-matrix.size // (4 * MOST_RANKED_CELLS)))
    matrix, targets = matrix[::step], targets.take(slice(None, None, step))
    gains, searched = np.zeros(matrix.shape[1]), targets.centred.T[:SEARCHED_TARGETS]
    parameters = PROBE | {"feature_fraction": share}
    binned = lightgbm.Dataset(matrix, weight=targets.weight, params=parameters).construct()
    for target in searched:
        booster = lightgbm.Booster(parameters, binned.set_label(target))
        for _ in range(rounds // len(searched) + 10):
            booster.update()
        gains += booster.feature_importance("gain")
    return gains
