"""How the model treats each group of a `--fairness` column, and the gaps that are beyond chance."""

from dataclasses import dataclass
from itertools import pairwise, permutations

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding
from foldwise.core.metrics.group_rates import GroupRate, rates_for
from foldwise.core.shell import command
from foldwise.core.training import Training
from foldwise.core.wording import cell_text, number, percent
from foldwise.steps.evaluation.means import Mean
from foldwise.steps.evaluation.predicted import Predicted
from foldwise.steps.evaluation.results import Estimate, GroupRates

MOST_UNBANDED, BANDS = 8, 4
MOST_LEVELS = 50
# Below this many rows, an interval is too rough to name a gap by.
FEWEST_ROWS = 10
UNDEFINED = Estimate(None, None, None)


@dataclass(frozen=True)
class Groups:
    """The groups of one column, set on the training rows: bands between `edges`, or `levels`.

    `names` ends with one name for the other levels, and one for blanks.
    """

    column: str
    names: list[str]
    edges: Array | None = None
    levels: pd.Index | None = None

    @classmethod
    def of(cls, training: Training, column: str) -> Groups:
        cells, kind = training.rows.table[column].dropna(), training.columns[column].type
        counts, rest = cells.value_counts(), ["(other)", "(blank)"]
        if cells.dtype.kind in "fM" and len(counts) > MOST_UNBANDED:
            ordered = np.sort(cells.to_numpy())
            edges = np.unique(ordered[np.arange(1, BANDS) * len(ordered) // BANDS])
            marks = [cell_text(edge, kind) for edge in edges]
            between = [f"above {a}, up to {b}" for a, b in pairwise(marks)]
            names = [f"up to {marks[0]}", *between, f"above {marks[-1]}"]
            return cls(column, names + rest, edges=edges)
        levels = counts.index[:MOST_LEVELS].sort_values()
        names = [level if isinstance(level, str) else cell_text(level, kind) for level in levels]
        return cls(column, names + rest, levels=levels)

    def members(self, table: pd.DataFrame) -> dict[str, Array]:
        """The positions of each group's rows, for the groups that have any."""
        cells = table[self.column]
        if self.edges is not None:
            group = np.searchsorted(self.edges, cells.to_numpy())
        else:
            group = pd.Index(self.levels).get_indexer(cells) % (len(self.names) - 1)
        group = np.where(cells.isna(), len(self.names) - 1, group)
        return {self.names[each]: np.flatnonzero(group == each) for each in np.unique(group)}

    def means(self, rate: GroupRate, predicted: Predicted) -> dict[str, Mean]:
        """The rate of each group in which it is defined."""
        values, weight = rate.values(predicted.answers), predicted.rows.weight
        counted = ~np.isnan(values) & (weight > 0)
        usual, block = None if rate.is_share else float(np.var(values)), predicted.resampler.block
        members = self.members(predicted.rows.table).items()
        return {
            name: Mean.of(values[rows], weight[rows], block[rows], usual)
            for name, everyone in members
            if len(rows := everyone[counted[everyone]])
        }


def fairness_of(
    training: Training, held: Predicted
) -> tuple[dict[str, dict[str, GroupRates]], list[Finding]]:
    tables, findings = {}, []
    for column in training.options.fairness:
        groups = Groups.of(training, column)
        means = {r: groups.means(r, held) for r in rates_for(training.target.task).values()}
        tables[column] = {
            name: GroupRates(
                len(rows),
                {r.name: m[name].estimate() if name in m else UNDEFINED for r, m in means.items()},
            )
            for name, rows in groups.members(held.rows.table).items()
        }
        findings += _gap_findings(column, means)
    return tables, findings


def widest_gap(means: dict[str, Mean], level: float = 0.95) -> Estimate:
    """The largest difference between two groups that have enough rows.

    It is below a bound only if every pair's is, so `high` needs no allowance for their number;
    `low` does, as one pair of many may stand out by luck.
    """
    pairs = _pairs(means)
    if not pairs:
        return UNDEFINED
    strict = 1 - (1 - level) / (len(pairs) / 2)
    return Estimate(
        max(means[a].value - means[b].value for a, b in pairs),
        max(0.0, *(_least_excess(means[a], means[b], strict) for a, b in pairs)),
        max(-_least_excess(means[a], means[b], level) for a, b in pairs),
    )


def _pairs(means: dict[str, Mean]) -> list[tuple[str, ...]]:
    return list(permutations([n for n, mean in means.items() if mean.rows >= FEWEST_ROWS], 2))


def _least_excess(first: Mean, second: Mean, level: float) -> float:
    """The lower bound of one mean less another, from their own bounds (Newcombe, 1998)."""
    reach = np.hypot(first.value - first.bounds(level)[0], second.bounds(level)[1] - second.value)
    return float(first.value - second.value - reach)


def _gap_findings(column: str, means: dict[GroupRate, dict[str, Mean]]) -> list[Finding]:
    """Name each rate's clearest gap. Where groups are treated alike, 5% of columns get one."""
    level = 1 - 0.05 / max(sum(len(_pairs(of_rate)) / 2 for of_rate in means.values()), 1)
    gaps, example = [], ""
    for rate, of_rate in means.items():
        excess = {(a, b): _least_excess(of_rate[a], of_rate[b], level) for a, b in _pairs(of_rate)}
        if max(excess.values(), default=0) > 0:
            pair = max(excess, key=excess.__getitem__)
            show = percent if rate.is_share else lambda value: number(value, 3)
            sides = " and ".join(f"{show(of_rate[name].value)} for '{name}'" for name in pair)
            gaps.append(f"the {rate.title} is {sides}")
            half = (of_rate[pair[0]].value - of_rate[pair[1]].value) / 2
            example = f"{rate.name}_gap<={float(f'{half:.1g}'):g}"
    if not gaps:
        return []
    message = (
        f"The groups of '{column}' fare differently, beyond chance: {'; '.join(gaps)}. "
        f"To make a go depend on a gap, add a bound such as {command('--require', example)}."
    )
    return [Finding("fairness_gap", "warning", message, [column])]
