"""Units: rows that belong together, and so are never split."""

from collections import Counter
from math import prod
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding

HOLDOUT_SHARE = 0.2
FEW_DISTINCT_ROWS = 25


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


def find_units(
    typed: pd.DataFrame, features: list[str], named: list[str], y: Array, findings: list[Finding]
) -> Array:
    """A hash for each row, shared by rows with one value of a `named` column or equal features."""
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
