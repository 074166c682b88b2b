"""Calibrate probabilities, but only where rows that took no part in the fit show a clear gain."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from foldwise.core.arrays import Array
from foldwise.runtime.decision import log_probabilities, tempered
from foldwise.steps.training.decisions.significance import (
    clearly_positive,
    crossing_parts,
    spread_sample,
)

MOST_PROBABILITIES = 100_000
FEWEST_ROWS = 50
# A positive slope keeps the ranking of the rows.
SLOPES = (0.2, 3.0)
STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Calibration:
    """The losses are log losses, the second one cross-fitted."""

    slope: float
    offsets: list[float]
    loss_before: float
    loss_after: float


def choose_calibration(
    probabilities: Array, y: Array, units: Array, ordered: bool
) -> Calibration | None:
    rows = spread_sample(len(y), MOST_PROBABILITIES // probabilities.shape[1])
    logs, y, units = log_probabilities(probabilities[rows]), y[rows], units[rows]
    parts = crossing_parts(units, ordered)
    if len(y) < FEWEST_ROWS or parts.max() == 0:
        return None
    crossed = np.empty_like(logs)
    for part in np.unique(parts):
        held = parts == part
        crossed[held] = tempered(logs[held], *_fit(logs[~held], y[~held]))
    truth = np.arange(len(y)), y
    before, after = -logs[truth], -log_probabilities(crossed)[truth]
    if not clearly_positive(before - after, units, STANDARD_ERRORS):
        return None
    return Calibration(*_fit(logs, y), float(before.mean()), float(after.mean()))


def _fit(logs: Array, y: Array) -> tuple[float, list[float]]:
    rows, classes = logs.shape
    # Platt's soft targets: rows that happen to be separated are no proof of certainty.
    doubt = 1 / (np.bincount(y)[y] + 2.0) if classes == 2 else np.full(rows, 1 / (rows + 2.0))
    targets = np.repeat(doubt[:, None] / (classes - 1), classes, axis=1)
    targets[np.arange(rows), y] = 1 - doubt

    def unpack(point: Array) -> tuple[float, list[float]]:
        return float(point[0]), [0.0] * (classes - 1) + [float(point[1])]

    def loss_and_gradient(point: Array) -> tuple[float, Array]:
        fitted = tempered(logs, *unpack(point))
        excess = fitted - targets
        loss = -(targets * np.log(np.maximum(fitted, 1e-300))).sum()
        return loss / rows, np.array([(excess * logs).sum(), excess[:, -1].sum()]) / rows

    offset = (-3.0, 3.0) if classes == 2 else (0.0, 0.0)
    return unpack(minimize(loss_and_gradient, [1.0, 0.0], jac=True, bounds=[SLOPES, offset]).x)
