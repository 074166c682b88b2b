"""Units: rows that belong together, and so are never split."""

from math import prod

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding
from foldwise.core.splitter import HOLDOUT_SHARE
from foldwise.steps.data.hashing import row_hashes, scrambled

FEW_DISTINCT_ROWS = 25


def find_units(
    typed: pd.DataFrame, features: list[str], ties: list[Array], y: Array, findings: list[Finding]
) -> Array:
    """A hash for each row, shared by rows with equal features or one value of any of `ties`.

    A tie holds a hash for each row, such as that of its group, and 0 where it is blank.
    """
    alike = row_hashes(typed, features)
    natural = natural_repeats(typed, features, alike, y)
    units = _joined(ties, told_apart(alike, y, natural))
    if ties and _largest_share(units) > max(HOLDOUT_SHARE, 2 * _largest_share(ties[0], but=0)):
        # Repeats that chain most groups into one would leave nothing to split.
        natural = pd.Series(alike).duplicated(keep=False).to_numpy()
        units = _joined(ties, told_apart(alike, y, natural))
    repeated = pd.Series(alike).duplicated().to_numpy()
    if together := int((repeated & ~natural).sum()):
        message = f"{together:,} rows repeat an earlier row's features; copies stay on one side."
        findings.append(Finding("repeated_rows", "note", message))
    if natural.any():
        message = (
            f"{natural.sum():,} rows share their features with many others, as is natural to this "
            "table; they are split like other rows."
        )
        findings.append(Finding("natural_repeats", "note", message))
    return units


def natural_repeats(typed: pd.DataFrame, features: list[str], alike: Array, y: Array) -> Array:
    """The rows that equal others by the nature of the table, so that new rows will do so too."""
    block = pd.factorize(alike)[0]
    sizes, rows = np.bincount(block), len(alike)
    if len(sizes) == rows:
        return np.zeros(rows, dtype=bool)
    possible = prod(typed[name].nunique(dropna=False) for name in features[:64])
    few_values = possible <= (4 * rows if len(features) > 1 else rows / 10)
    if len(sizes) <= min(FEW_DISTINCT_ROWS, rows / 5) or (few_values and not _multiplied(alike, y)):
        return np.asarray(sizes[block] > 1)
    # A block is natural when it stands out; a table of copies has large blocks throughout.
    return np.asarray(sizes[block] > max(rows / 100, 5 * np.median(sizes)))


def _multiplied(alike: Array, y: Array) -> bool:
    """Whether every labelled row occurs a multiple of some number of times, as if pasted twice."""
    copies = pd.Series(_with_target(alike, y)).value_counts().to_numpy()
    return bool(np.gcd.reduce(copies) > 1)


def _with_target(alike: Array, y: Array) -> Array:
    return np.asarray(alike + pd.util.hash_array(y.astype(float)))


def told_apart(alike: Array, y: Array, natural: Array) -> Array:
    """Number the natural repeats. Equal rows are interchangeable, so order does not matter."""
    if not natural.any():
        return alike
    whole = _with_target(alike, y)
    copy = pd.Series(whole).groupby(whole).cumcount().to_numpy()
    return np.where(natural, whole + scrambled(copy, 1), alike)


def _joined(ties: list[Array], alike: Array) -> Array:
    if not ties:
        return scrambled(alike)
    ties = [np.where(tie == 0, alike, tie) for tie in ties]
    rows = np.arange(len(alike))
    firsts = [least_in_each(tie, rows) for tie in [*ties, alike]]
    unit = linked(np.tile(rows, len(firsts)), np.concatenate(firsts), len(rows))
    return scrambled(least_in_each(unit, ties[0]))


def least_in_each(labels: Array, values: Array) -> Array:
    """For each row, the least of the values under its label."""
    return np.asarray(pd.Series(values).groupby(labels, sort=False).transform("min"))


def linked(first: Array, second: Array, rows: int) -> Array:
    """A label for each row, shared by the rows that a chain of the given pairs connects."""
    graph = coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(rows, rows))
    return np.asarray(connected_components(graph, directed=False)[1])


def _largest_share(keys: Array, but: int | None = None) -> float:
    counts = np.unique(keys if but is None else keys[keys != but], return_counts=True)[1]
    return float(counts.max(initial=0) / len(keys))
