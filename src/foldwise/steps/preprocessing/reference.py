"""Each training column's counts in a few bins, which a model stores to detect drift."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.runtime.cells import ColumnSpec

QUANTILES = np.array([0.005, 0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99, 0.995])
MOST_LEVELS = 30

Bins = dict[str, Any]


def describe_reference(typed: pd.DataFrame, columns: dict[str, ColumnSpec]) -> dict[str, Bins]:
    """Each column's bins and counts, as JSON. Dates and text are bound to be new, so only their
    blanks are counted.
    """
    reference = {}
    for name in (name for name in columns if name in typed):
        values, bins = typed[name], {}
        if columns[name].type in ("number", "boolean") and values.count():
            bins = {"edges": _edges(np.sort(values.dropna().to_numpy()))}
        elif columns[name].type == "category":
            counts = values.value_counts().head(MOST_LEVELS)
            # A level that was seen only a few times is on the list by luck, and would seem to fade.
            common = counts[counts >= 20] if len(counts) == MOST_LEVELS else counts[counts >= 3]
            bins = {"levels": list(common.index)}
        reference[name] = bins | {"counts": bin_counts(values, bins).tolist()}
    return reference


def _edges(ordered: Array) -> list[float]:
    """Edges lie between values, so that rounding cannot move a common value to another bin."""
    cuts = ordered[(QUANTILES * (len(ordered) - 1)).astype(int)]
    starts = np.union1d(np.searchsorted(ordered, cuts), np.searchsorted(ordered, cuts, "right"))
    starts = starts[(starts > 0) & (starts < len(ordered))]
    inner = ordered[starts - 1] / 2 + ordered[starts] / 2
    slack = ordered[-1] / 1000 - ordered[0] / 1000 + abs(ordered[0]) * 1e-6 + 1e-300
    return [float(edge) for edge in (ordered[0] - slack, *inner, ordered[-1] + slack)]


def bin_counts(values: pd.Series, bins: Bins) -> Array:
    """Rows in each bin, then blank rows. The last bin of a category holds all its other levels."""
    filled = values.dropna()
    if "edges" in bins:
        below = np.searchsorted(np.sort(filled.to_numpy()), bins["edges"], "right")
        counts = np.diff(below, prepend=0, append=len(filled))
    elif "levels" in bins:
        counts = filled.value_counts().reindex(bins["levels"], fill_value=0).to_numpy()
        counts = np.append(counts, len(filled) - counts.sum())
    else:
        counts = np.array([len(filled)])
    return np.append(counts, len(values) - len(filled)).astype(np.int64)
