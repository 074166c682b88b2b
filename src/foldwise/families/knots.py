"""Where a column's range is cut, for learners that bend it."""

from itertools import pairwise

import numpy as np

from foldwise.core.arrays import Array


def sorted_sample(X: Array) -> Array:
    return np.sort(X[:: max(1, len(X) // 5000)], axis=0)


def quantile_spans(ordered: Array, columns: Array, most: int) -> Array:
    """Rows of (column, low, high): up to `most` spans of equal counts for each of `columns`."""
    at = np.linspace(0, len(ordered) - 1, most + 1).astype(int)
    spans = [
        (column, low, high)
        for column in columns
        for low, high in pairwise(np.unique(ordered[at, column].astype(np.float32)))
    ]
    return np.array(spans, dtype=np.float32).reshape(-1, 3)
