"""Calibrate probabilities, but only where rows that took no part in the fit show a clear gain."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics.objectives import LogLoss
from foldwise.core.platt import fit_platt
from foldwise.runtime.decision import log_probabilities, tempered
from foldwise.steps.training.decisions.significance import (
    clearly_positive,
    crossing_parts,
    spread_sample,
)

MOST_PROBABILITIES = 100_000
FEWEST_ROWS = 50
# As in Platt (1999): rows that happen to be separated are no proof of certainty.
DOUBTED_ROWS = 4.0
STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Calibration:
    """The losses are log losses, the second one cross-fitted."""

    slope: float
    offsets: list[float]
    loss_before: float
    loss_after: float


def choose_calibration(
    probabilities: Array, y: Array, weight: Array, units: Array, ordered: bool
) -> Calibration | None:
    rows = spread_sample(len(y), MOST_PROBABILITIES // probabilities.shape[1])
    logs, y, units = log_probabilities(probabilities[rows]), y[rows], units[rows]
    weight = weight[rows]
    parts = crossing_parts(units, ordered)
    if len(y) < FEWEST_ROWS or parts.max() == 0:
        return None
    crossed = np.empty_like(logs)
    for part in np.unique(parts):
        held = parts == part
        crossed[held] = tempered(logs[held], *_fit(logs[~held], y[~held], weight[~held]))
    before, after = (LogLoss().row_losses(y, shares) for shares in (np.exp(logs), crossed))
    if not clearly_positive(weight * (before - after), units, STANDARD_ERRORS):
        return None
    losses = (float(np.average(each, weights=weight)) for each in (before, after))
    return Calibration(*_fit(logs, y, weight), *losses)


def _fit(logs: Array, y: Array, weight: Array) -> tuple[float, list[float]]:
    slope, offsets = fit_platt(logs, y, weight, doubt=DOUBTED_ROWS)
    return slope, offsets.tolist()
