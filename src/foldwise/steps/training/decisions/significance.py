"""How to tell a real gain from noise among rows that may come in groups."""

import numpy as np

from foldwise.core.arrays import Array

PARTS = 5


def crossing_parts(units: Array, ordered: bool) -> Array:
    """A part for each row, to fit on the other parts: runs of time, or whole units."""
    if ordered:
        return np.arange(len(units)) * PARTS // len(units)
    return np.asarray(np.unique(units, return_inverse=True)[1] % PARTS)


def error_of_sum(values: Array, units: Array) -> float:
    """The standard error of `values.sum()`, where rows of one unit may move together."""
    position = np.unique(units, return_inverse=True)[1]
    return float(np.linalg.norm(np.bincount(position, values - values.mean())))


def clearly_positive(gains: Array, units: Array, errors: float) -> bool:
    """Whether the rows' gains add up to more than so many standard errors."""
    return bool(gains.sum() > errors * error_of_sum(gains, units))


def spread_sample(rows: int, most: int) -> Array:
    """At most so many positions, in order. Drawn at random, as a stride could follow a cycle."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
