"""What turns a model's estimates into answers: calibration, a threshold, or an interval."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
USUAL_THRESHOLD = 0.5


def log_probabilities(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, 1e-12), dtype=float)


def tempered(logs: Floats, slope: float, offsets: list[float]) -> Floats:
    """softmax(slope * log p + offsets), which for two classes is Platt scaling."""
    scores = slope * logs + np.asarray(offsets)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def error_scale(factors: list[dict[str, Any]], values: Floats, typed: pd.DataFrame) -> Floats:
    """How large each row's error tends to be, as a product of factors.

    A factor reads its "column", or the predicted value where that is None. It gives "sizes" at
    numeric "knots" or for text "levels", and "otherwise" for a blank or another level.
    """
    scale = np.ones(len(values))
    for factor in factors:
        cells = values if factor["column"] is None else typed[factor["column"]].to_numpy()
        if "levels" in factor:
            known = dict(zip(factor["levels"], factor["sizes"], strict=True))
            scale *= [known.get(cell, factor["otherwise"]) for cell in cells]
        else:
            cells = np.asarray(cells, dtype=float)
            sizes = np.interp(cells, factor["knots"], factor["sizes"])
            scale *= np.where(np.isnan(cells), factor["otherwise"], sizes)
    return scale


@dataclass
class Decision:
    """Chosen on out-of-fold predictions. It holds plain values only, so it is stored as JSON.

    Without a `threshold`, the likeliest class is named. `tradeoff` holds the out-of-fold scores
    under "chosen" and "usual" (0.5). `summary` says in sentences what was chosen and at what cost.
    `assured` holds the lower bounds of the required metrics at the threshold. Values are multiplied
    by `balance` and kept from going below `lowest`; `floor` bounds only the interval. Up to the
    value `often_zero_until`, zero is so common an outcome that the interval starts there.
    """

    slope: float = 1.0
    offsets: list[float] = field(default_factory=list)
    positive: int | None = None
    threshold: float | None = None
    tradeoff: dict[str, dict[str, float | None]] = field(default_factory=dict)
    coverage: float | None = None
    below: float = 0.0
    above: float = 0.0
    factors: list[dict[str, Any]] = field(default_factory=list)
    floor: float | None = None
    summary: list[str] = field(default_factory=list)
    assured: dict[str, float] | None = None
    balance: float = 1.0
    lowest: float | None = None
    often_zero_until: float | None = None

    def calibrated(self, estimates: Floats) -> Floats:
        """Never reverses the order of two rows' values, or of their two-class probabilities."""
        if self.lowest is not None:
            return np.maximum(estimates * self.balance, self.lowest)
        if not self.offsets:
            return estimates
        return tempered(log_probabilities(estimates), self.slope, self.offsets)

    def decide(self, probabilities: Floats) -> NDArray[np.intp]:
        """The position of the class that each row is given."""
        if self.threshold is None or self.positive is None:
            return np.asarray(probabilities.argmax(axis=1))
        flagged = probabilities[:, self.positive] >= self.threshold
        return np.where(flagged, self.positive, 1 - self.positive)

    def interval(self, values: Floats, typed: pd.DataFrame) -> tuple[Floats, Floats]:
        """The prediction interval, which always holds the predicted value."""
        scale = error_scale(self.factors, values, typed)
        low = values - self.below * scale
        if self.often_zero_until is not None:
            low = np.where(values <= self.often_zero_until, 0.0, low)
        if self.floor is not None:
            low = np.minimum(np.maximum(low, self.floor), values)
        return low, values + self.above * scale
