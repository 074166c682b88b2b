"""A few rows that stand for many."""

import numpy as np

from foldwise.core.arrays import Array


def weighted_sample(y: Array, most: int, seed: int, by_class: bool) -> tuple[Array, Array]:
    """At most `most` positions in order, and the number of rows that each stands for.

    With `by_class`, rare classes get more than their share, as they carry much of the loss.
    """
    if len(y) <= most:
        return np.arange(len(y)), np.ones(len(y))
    strata = np.unique(y, return_inverse=True)[1] if by_class else np.zeros(len(y), dtype=int)
    sizes = np.bincount(strata)
    taken = np.clip((most * np.sqrt(sizes) / np.sqrt(sizes).sum()).astype(int), 1, sizes)
    random = np.random.default_rng(seed)
    drawn = [
        random.choice(np.flatnonzero(strata == stratum), count, replace=False)
        for stratum, count in enumerate(taken)
    ]
    rows = np.sort(np.concatenate(drawn))
    return rows, (sizes / taken)[strata[rows]]
