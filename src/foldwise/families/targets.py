"""What a learner is fitted to: the target's values or rates, and how much each row counts."""

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.training import Training

# Whole weights up to this mean count rows. Of any others, only the ratios mean anything.
LARGEST_COUNT = 20


def exposures(training: Training, rows: Array | slice = slice(None)) -> Array | None:
    name = training.options.exposure
    return None if name is None else training.rows.table[name].to_numpy(dtype=float)[rows]


def learned_values(training: Training, rows: Array) -> Array:
    """The target, or under an exposure its rate."""
    exposure = exposures(training, rows)
    return training.rows.y[rows] if exposure is None else training.rows.y[rows] / exposure


def row_weights(training: Training) -> Array | None:
    """Each training row's weight in a fit, or None if all are 1. A rate counts by its exposure."""
    weight, exposure = training.rows.weight, exposures(training)
    weight = weight if exposure is None else weight * exposure
    if (weight == 1).all():
        return None
    counts_rows = not (weight % 1).any() and weight.mean() <= LARGEST_COUNT
    return weight if counts_rows else np.asarray(weight / weight.mean())
