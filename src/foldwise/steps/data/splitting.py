"""The hold-out and the folds. Rows that belong together form a unit, and a unit is never split."""

from collections import Counter
from dataclasses import dataclass
from math import prod
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding
from foldwise.core.training import Fold

HOLDOUT_SHARE = 0.2
# A class with fewer rows than this cannot be both learned and judged.
FEWEST_ROWS_TO_SPLIT = 5
FEW_DISTINCT_ROWS = 25


@dataclass(frozen=True)
class Units:
    """`keys` holds, for each row, a hash that its whole unit shares and that no seed changes."""

    keys: Array
    findings: list[Finding]


def scrambled(numbers: Array, salt: int = 0) -> Array:
    return np.asarray(pd.util.hash_array(numbers.astype(np.uint64) + np.uint64(salt)))


def row_hashes(typed: pd.DataFrame, columns: list[str]) -> Array:
    """A hash of each row's cells that does not depend on the order of rows or columns."""
    hashes = np.zeros(len(typed), dtype=np.uint64)
    seen: Counter[str] = Counter()
    for name in sorted(columns):
        folded = name.casefold()
        seen[folded] += 1
        codes, values = pd.factorize(typed[name])
        values = _as_any_file_keeps(values.to_numpy())
        salt = crc32(f"{folded}{seen[folded]}".encode(errors="replace"))
        of_value = scrambled(pd.util.hash_array(values, categorize=False), salt)
        hashes += np.append(of_value, np.uint64(0))[codes]
    return hashes


def _as_any_file_keeps(values: Array) -> Array:
    """Workbooks and CSV writers drop a fraction's last digits, which must not move a row."""
    if values.dtype.kind != "f":
        return values
    fraction, exponent = np.frexp(values)
    rounded = np.ldexp(np.round(fraction * 2.0**32), exponent - 32)
    # Adding zero turns -0.0 into 0.0.
    return np.where(values == np.floor(values), values, rounded) + 0.0


def find_units(typed: pd.DataFrame, features: list[str], named: list[str], y: Array) -> Units:
    """Join rows that share a value of a `named` column (group, then id) or all their features."""
    alike = row_hashes(typed, features)
    natural = _natural_repeats(typed, features, alike)
    units = _joined(typed, named, _told_apart(alike, y, natural))
    if named and _largest_share(units) > max(
        HOLDOUT_SHARE, 2 * _largest_share(row_hashes(typed, named[:1]), but=0)
    ):
        # Repeats that chain most groups into one would leave nothing to split.
        natural = pd.Series(alike).duplicated(keep=False).to_numpy()
        units = _joined(typed, named, _told_apart(alike, y, natural))
    repeated = pd.Series(alike).duplicated().to_numpy()
    findings = []
    if together := int((repeated & ~natural).sum()):
        message = f"{together:,} rows repeat an earlier row's features; copies stay on one side."
        findings.append(Finding("repeated_rows", "note", message))
    if natural.any():
        message = (
            f"{natural.sum():,} rows share their features with many others, as is natural to this "
            "table; they are split like other rows."
        )
        findings.append(Finding("natural_repeats", "note", message))
    return Units(units, findings)


def _natural_repeats(typed: pd.DataFrame, features: list[str], alike: Array) -> Array:
    _, block, sizes = np.unique(alike, return_inverse=True, return_counts=True)
    rows = len(alike)
    if len(sizes) == rows:
        return np.zeros(rows, dtype=bool)
    possible = prod(typed[name].nunique(dropna=False) for name in features[:64])
    few_values = possible <= (4 * rows if len(features) > 1 else rows / 10)
    if few_values or len(sizes) <= min(FEW_DISTINCT_ROWS, rows / 5):
        return np.asarray(sizes[block] > 1)
    # A block is natural when it stands out; a table of copies has large blocks throughout.
    return np.asarray(sizes[block] > max(rows / 100, 5 * np.median(sizes)))


def _told_apart(alike: Array, y: Array, natural: Array) -> Array:
    """Number the natural repeats. Equal rows are interchangeable, so order does not matter."""
    if not natural.any():
        return alike
    whole = alike + pd.util.hash_array(y.astype(float))
    copy = pd.Series(whole).groupby(whole).cumcount().to_numpy()
    return np.where(natural, whole + scrambled(copy, 1), alike)


def _joined(typed: pd.DataFrame, named: list[str], alike: Array) -> Array:
    if not named:
        return scrambled(alike)
    ties = [np.where(typed[name].notna(), row_hashes(typed, [name]), alike) for name in named]
    rows = np.arange(len(alike))
    firsts = [pd.Series(rows).groupby(tie).transform("min") for tie in [*ties, alike]]
    edges = (np.tile(rows, len(firsts)), np.concatenate(firsts))
    graph = coo_array((np.ones(len(edges[0]), dtype=bool), edges), shape=(len(rows), len(rows)))
    unit = connected_components(graph, directed=False)[1]
    return scrambled(pd.Series(ties[0]).groupby(unit).transform("min").to_numpy())


def _largest_share(keys: Array, but: int | None = None) -> float:
    counts = np.unique(keys if but is None else keys[keys != but], return_counts=True)[1]
    return float(counts.max(initial=0) / len(keys))


def hashed_holdout(units: Array, classes: Array | None) -> Array:
    """Which rows are held out. A class too rare for both sides stays in training."""
    held = np.asarray(units < np.uint64(HOLDOUT_SHARE * 2**64))
    if classes is not None:
        total = np.bincount(classes)
        trained = np.bincount(classes[~held], minlength=len(total))
        rare = (total < FEWEST_ROWS_TO_SPLIT) | (trained < 2)
        held &= ~np.isin(units, units[rare[classes]])
    return held


def seeded_folds(units: Array, y: Array, classified: bool, count: int, seed: int) -> list[Fold]:
    """Deal the units to the folds like cards, one class, or one band of values, after another."""
    keys, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    if classified:
        # A unit counts for its rarest class, which is the one that needs spreading.
        rarity = np.bincount(y).argsort(kind="stable").argsort()
        strata = pd.Series(rarity[y]).groupby(unit).min().to_numpy()
    else:
        ranks = (np.bincount(unit, y) / sizes).argsort(kind="stable").argsort()
        strata = ranks * min(20, max(1, len(keys) // (4 * count))) // len(keys)
    order = np.lexsort((scrambled(keys, seed + 1), -np.log2(sizes).astype(int), strata))
    fold = (order.argsort() % count)[unit]
    return [Fold(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def cut_in_time(times: Array, share: float) -> int:
    """The position in sorted `times` nearest to `share` at which the time changes."""
    changes = np.append(np.flatnonzero(times[1:] != times[:-1]) + 1, len(times))
    inner = changes[:-1] if len(changes) > 1 else changes
    return int(inner[np.abs(inner - share * len(times)).argmin()])


def past_of(units: Array, start: int, end: int) -> Array:
    """The rows before `start`, but for those whose unit reaches into `start:end`."""
    return np.flatnonzero(~np.isin(units[:start], units[start:end]))


def time_folds(times: Array, units: Array, count: int) -> list[Fold]:
    """Blocks of the newer two thirds, each scored by a fit on its past. The newest comes first."""
    shares = np.linspace(1 / 3, 1, count + 1)[:-1]
    starts = sorted({cut_in_time(times, share) for share in shares})
    ends = [*starts[1:], len(times)]
    folds = [
        Fold(past_of(units, start, end), np.arange(start, end))
        for start, end in zip(starts, ends, strict=True)
    ]
    return [fold for fold in reversed(folds) if len(fold.fit) > 1 and len(fold.score)]
