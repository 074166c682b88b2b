"""Candidates for the entities of a table: by a column, by a pair, or by the runs of a counter."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, compress
from math import prod

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.steps.data.dependence.sample import Sampler
from foldwise.steps.data.numbers import some_columns
from foldwise.steps.data.series import is_discrete, is_named_like_entity
from foldwise.steps.data.splitters.runs import counts_runs, runs_of

FEWEST_ENTITIES = 8
FEWEST_REPEATED, MOSTLY = 0.3, 0.6
LARGEST_SHARE, LARGEST_JOINT_SHARE = 0.25, 0.05
MOST_IN_PROFILE, SPARSE = 6, 0.3
MOST_KEYS, MOST_MEASURED_IN_LARGE = 60, 4
MOST_PAIRED, MOST_PAIRED_IN_LARGE, LARGE = 10, 5, 100_000
GLANCE_ROWS = 20_000
# Three words, or a longer run of Japanese or Chinese than a name has.
PHRASE = r"\S \S+ \S|[぀-鿿]{8}"
# Shares of a column's variance: what may lie within entities, and what must lie between them.
CONSTANT, STEADY, OWN = 0.03, 0.3, 0.2


@dataclass(frozen=True)
class Entities:
    """The groups of rows that agree in `by`, or that are its runs if it `is_counter`.

    `groups` are those of the sample `rows`. `are_runs` says that some counter restarts with each.
    `largest` is the largest group's share of the rows, and `repeated` that of all but lone rows.
    `traits` are the other columns that hardly vary within a group, and `alike` is the share of
    the target's variance that lies between groups. `is_whole` says that `by` holds no fractions,
    `is_code` that it holds numbers handed out in turn, and `are_phrases` that it holds prose.
    """

    by: tuple[str, ...]
    are_runs: bool
    is_counter: bool
    is_label: bool
    is_whole: bool
    is_code: bool
    are_phrases: bool
    count: int
    largest: float
    repeated: float
    rows: Array
    groups: Array
    traits: frozenset[str]
    alike: float
    stands_out: bool

    @property
    def own_the_target(self) -> bool:
        return self.alike > 1 - CONSTANT

    @property
    def are_named(self) -> bool:
        return not self.is_counter and any(map(is_named_like_entity, self.by))


def candidate_entities(sampler: Sampler) -> list[Entities]:
    """Every grouping in which rows have alike targets, the likeliest to be the entities first."""
    table = sampler.rows.table
    names = [n for n in some_columns(table, list(table), 50 * MOST_KEYS) if _repeats(sampler, n)]
    names.sort(key=lambda name: (not is_named_like_entity(name), not is_discrete(table[name])))
    if len(table) > LARGE:
        # In so many rows every rounded measurement repeats, and any one trait finds the entities.
        measured = [name for name in names if not is_discrete(table[name])]
        measured.sort(key=lambda name: -table[name].iloc[:GLANCE_ROWS].nunique())
        names = [name for name in names if name not in measured[MOST_MEASURED_IN_LARGE:]]
    names = names[:MOST_KEYS]
    singles = {name: _describe(sampler, (name,), sampler.codes(name)) for name in names}
    runs = [
        _describe(sampler, (name,), runs_of(sampler.numbers(name)), are_runs=True)
        for name in _counters(sampler)
    ]
    keys = [each for each in (*singles.values(), *_pairs(sampler, singles)) if each]
    found = [each for each in keys if each.stands_out]
    for each in runs:
        if each and each.stands_out:
            same = [key for key in keys if _are_the_same(sampler, key, each)]
            if key := min(same, key=_plainness, default=None):
                each = replace(key, are_runs=True, traits=key.traits | each.traits)
            found.append(each)
    if not any(each.own_the_target for each in found) and (profile := _profile(sampler, names)):
        found.append(profile)
    found = [each for each in found if each.own_the_target or not _is_design(sampler, each)]
    found.sort(key=lambda each: (-_likeness(each), *_plainness(each)))
    if found:
        found[0] = _sharpened(sampler, found[0])
    # Columns that make as many groups mostly make the same ones.
    return [next(e for e in found if e.count == n) for n in dict.fromkeys(e.count for e in found)]


def _sharpened(sampler: Sampler, entities: Entities) -> Entities:
    """Entities that share a measurement by chance are told apart by a second one."""
    is_measured = len(entities.by) == 1 and not (entities.is_label or entities.are_runs)
    if not (is_measured and entities.traits) or entities.own_the_target:
        return entities
    second = max(sorted(entities.traits), key=lambda name: sampler.codes(name).max())
    pair = _describe_pair(sampler, entities.by[0], second)
    return replace(pair, stands_out=True) if pair and pair.own_the_target else entities


def _likeness(entities: Entities) -> float:
    """How much the rows of a group have in common. The true entities have the most."""
    doubt = 0.4 * (len(entities.by) - 1) + 0.2 * entities.is_counter
    return round(len(entities.traits) + 4 * entities.alike + 0.6 * entities.are_named - doubt, 1)


def _plainness(entities: Entities) -> tuple[bool, int, bool, bool, tuple[str, ...]]:
    """Of equal groupings, a name is preferred to a measurement, and one column to two."""
    by = entities.by
    return not entities.are_named, len(by), not entities.is_label, not entities.is_whole, by


def _is_design(sampler: Sampler, entities: Entities) -> bool:
    """Whether the groups are every combination of some settings, as in a factorial experiment."""
    settings = entities.traits.union(() if entities.is_counter else entities.by)
    if len(settings) < 2 or entities.are_named:
        return False
    return prod(int(sampler.codes(name).max()) + 1 for name in settings) == entities.count


def _are_the_same(sampler: Sampler, key: Entities, runs: Entities) -> bool:
    """Whether a column or pair names the runs, give or take a few."""
    if not 0.9 * runs.count <= key.count <= 1.1 * runs.count:
        return False
    cells = pd.DataFrame({name: sampler.codes(name)[runs.rows] for name in key.by})
    parts = cells.groupby([*key.by, runs.groups]).ngroups
    return bool(parts <= 1.1 * len(np.unique(runs.groups)))


def _repeats(sampler: Sampler, name: str) -> bool:
    """A quick look at some rows: whether values recur often enough to name entities."""
    cells = sampler.rows.table[name]
    seen = min(1.0, GLANCE_ROWS / len(cells))
    cells = (cells if seen == 1 else cells[sampler.draws < seen]).dropna()
    return bool(cells.dtype.kind != "M" and cells.duplicated().mean() >= seen * FEWEST_REPEATED / 4)


def _counters(sampler: Sampler) -> Iterator[str]:
    table = sampler.rows.table
    ordered = [name for name in table if table[name].dtype.kind in "fM"]
    for name in some_columns(table, ordered, MOST_KEYS):
        values = sampler.numbers(name)[:GLANCE_ROWS]
        if (is_discrete(table[name]) or table[name].dtype.kind == "M") and counts_runs(values):
            yield name


def _pairs(sampler: Sampler, singles: dict[str, Entities | None]) -> Iterator[Entities]:
    """Pairs that say clearly more of the target, and of some trait, than either column alone."""
    table = sampler.rows.table
    names = [n for n in singles if is_discrete(table[n]) and sampler.codes(n).max() > 0]
    names.sort(key=lambda n: (not is_named_like_entity(n), -sampler.codes(n).max(), n))
    most = MOST_PAIRED if len(table) < LARGE else MOST_PAIRED_IN_LARGE
    # The second of a pair, such as the site, has few values, and is often a label.
    few = sorted(names[most // 2 :], key=lambda n: table[n].dtype.kind == "f")
    for first, second in combinations(names[: most // 2] + few[: most - most // 2], 2):
        parts = [each for name in (first, second) if (each := singles[name])]
        if any(len(each.traits) + each.are_named > 1 for each in parts):
            continue  # That column names entities by itself.
        pair = _describe_pair(sampler, first, second)
        if pair is None or pair.largest > LARGEST_JOINT_SHARE:
            continue
        has_own_traits = bool(pair.traits.difference(*(each.traits for each in parts)))
        if has_own_traits and pair.alike > max((each.alike for each in parts), default=0) + 0.05:
            yield pair


def _describe_pair(sampler: Sampler, first: str, second: str) -> Entities | None:
    a, b = sampler.codes(first).astype(np.int64), sampler.codes(second)
    codes = np.where((a < 0) | (b < 0), -1, a * (b.max() + 1) + b)
    return _describe(sampler, tuple(n for n in sampler.rows.table if n in (first, second)), codes)


def _profile(sampler: Sampler, names: list[str]) -> Entities | None:
    """Entities known only by several plain columns, such as age, sex and site, taken together.

    Columns are added while they make the targets of a group more alike.
    """
    if len(sampler.distinct) > LARGE:
        return None
    Y, by = sampler.Y(sampler.distinct), list[str]()
    codes, within = np.zeros(len(Y), dtype=np.int64), 1.0
    while len(by) < MOST_IN_PROFILE and within > CONSTANT:
        tried = {}
        for name in names[: 2 * MOST_PAIRED]:
            own = sampler.codes(name)[sampler.distinct]
            joint = pd.factorize(codes * (own.max() + 2) + own)[0]
            sizes = np.bincount(joint)
            if name not in by and sizes[sizes > 1].sum() >= MOSTLY * len(joint):
                between = sum((np.bincount(joint, y) ** 2 / sizes).sum() for y in Y.T)
                tried[name] = (((Y**2).sum() - between) / (len(Y) - len(sizes)), joint)
        best = min(tried, key=lambda name: tried[name][0], default=None)
        if best is None or tried[best][0] > within - 0.01:
            break
        by.append(best)
        within, codes = tried[best]
    # Where most combinations occur, new rows will have known ones.
    is_sparse = codes.max() < SPARSE * prod(int(sampler.codes(name).max()) + 1 for name in by)
    if len(by) < 2 or within > 4 * CONSTANT or not is_sparse:
        return None
    every = np.zeros(len(sampler.rows), dtype=np.int64)
    every[sampler.distinct] = codes
    found = _describe(sampler, tuple(name for name in sampler.rows.table if name in by), every)
    return (
        replace(found, stands_out=True) if found and found.largest <= LARGEST_JOINT_SHARE else None
    )


def _describe(
    sampler: Sampler, by: tuple[str, ...], codes: Array, are_runs: bool = False
) -> Entities | None:
    """None where the `codes` of the rows, -1 for a blank, give too few or too large groups."""
    codes = codes[sampler.distinct]
    if codes.max() > 2 * len(codes):
        codes = np.where(codes < 0, -1, pd.factorize(codes, sort=True)[0])
    sizes = np.bincount(codes[codes >= 0], minlength=1)
    count, largest = int((sizes > 0).sum()), sizes.max() / len(codes)
    repeated = sizes[sizes > 1].sum() / len(codes)
    if count < FEWEST_ENTITIES or largest > LARGEST_SHARE or repeated < FEWEST_REPEATED:
        return None
    codes = np.where(codes < 0, len(sizes) + np.cumsum(codes < 0), codes)
    rows = sampler.whole_groups(codes)
    groups = codes[np.searchsorted(sampler.distinct, rows)]

    table = sampler.rows.table
    is_label = not are_runs and any(
        table[name].dtype.kind == "O" or is_named_like_entity(name) for name in by
    )
    Y = sampler.Y(rows)
    within, own = (part.sum() for part in _variances(Y, groups, is_label or are_runs))
    chance = 3 * (2 / max(len(rows) - len(np.unique(groups)), 1)) ** 0.5
    others, traits = [name for name in sampler.features if name not in by], frozenset[str]()
    if 1 - within < min(chance, 0.5) or not Y.any():
        own, others = 0.0, []
    if others:
        inner, between = _variances(sampler.X(rows, others), groups, is_label or are_runs)
        traits = frozenset(compress(others, (inner < STEADY) & (between > OWN)))
    stands_out = own > max(chance, (1 - within) / 2) or bool(traits)
    cells = table[by[0]].iloc[rows]
    is_code = len(by) == 1 and not are_runs and is_discrete(cells) and own > 0.7 * (1 - within)
    return Entities(
        by=by,
        are_runs=are_runs,
        is_counter=are_runs,
        is_label=is_label,
        is_whole=all(is_discrete(table[name]) for name in by),
        is_code=is_code and cells.dtype.kind == "f" and np.ptp(cells.dropna()) < 2 * count,
        are_phrases=cells.dtype.kind == "O" and cells.str.contains(PHRASE).mean() > 0.5,
        count=count,
        largest=largest,
        repeated=repeated,
        rows=rows,
        groups=groups,
        traits=traits,
        alike=1 - within,
        stands_out=stands_out,
    )


def _variances(values: Array, groups: Array, is_label: bool) -> tuple[Array, Array]:
    """Each column's variance within groups, and the variance that is a group's own.

    Where a number makes the groups, what neighbouring numbers share is not a group's own: it shows
    that the number measures, and not that it names.
    """
    order = np.argsort(groups, kind="stable")
    values, (_, starts, sizes) = values[order], np.unique(groups[order], True, return_counts=True)
    means = np.add.reduceat(values, starts) / sizes[:, None]
    scatter = ((values - np.repeat(means, sizes, axis=0)) ** 2).sum(axis=0)
    within = scatter / max(len(values) - len(sizes), 1)
    if is_label:
        return within, values.var(axis=0) - within
    noise = 1 / sizes[1:] + 1 / sizes[:-1]
    steps = np.diff(means, axis=0) ** 2 - noise[:, None] * within
    return within, np.average(steps, axis=0, weights=1 / noise) / 2
