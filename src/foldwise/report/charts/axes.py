"""Scales from values to pixels, and their ticks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from foldwise.core.arrays import Array

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# Far outside any chart, yet short to write.
FARTHEST_PIXEL = 1e5


def placed(values: ArrayLike, log: bool) -> Array:
    """Values as an axis spaces them; NaN where it has no place for one."""
    spaced = np.atleast_1d(np.asarray(values, dtype=float))
    if log:
        spaced = np.log10(np.where(spaced > 0, spaced, np.nan))
    return np.where(np.isfinite(spaced), spaced, np.nan)


def extent(spaced: Array, margin: float = 0.04) -> tuple[float, float]:
    known = spaced[~np.isnan(spaced)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    if high - low <= 1e-12 * abs(high):
        pad = abs(high) / 10 or 1.0
        return low - pad, high + pad
    return low - margin * (high - low), high + margin * (high - low)


@dataclass(frozen=True)
class Axis:
    """`low` and `high` are spaced values, drawn at 0 and `length` pixels (reversed if `upward`)."""

    low: float
    high: float
    length: float
    log: bool = False
    upward: bool = False

    def pixels(self, values: ArrayLike) -> Array:
        share = (placed(values, self.log) - self.low) / (self.high - self.low)
        pixels = (1 - share if self.upward else share) * self.length
        return np.asarray(np.clip(pixels, -FARTHEST_PIXEL, FARTHEST_PIXEL))

    def pixel(self, value: float) -> float:
        return float(self.pixels(value)[0])

    def ticks(self, whole: bool = False) -> dict[float, str]:
        """Round values with their labels; `whole` allows no fractions."""
        most = max(int(self.length / (30 if self.upward else 48)), 4)
        most = min(most, 11)
        if not self.log:
            return _even_ticks(self.low, self.high, most, whole)
        powers = range(math.ceil(self.low), math.floor(self.high) + 1)
        if len(powers) >= 3:
            plain = powers[0] >= -3 and powers[-1] <= 4
            return {
                10.0**p: f"{10.0**p:,g}" if plain else f"10{str(p).translate(SUPERSCRIPTS)}"
                for p in powers[:: math.ceil(len(powers) / most)]
            }
        around = range(powers.start - 1, powers.stop)
        steps = [m * 10.0**p for p in around for m in (1, 2, 5)]
        steps = [step for step in steps if self.low <= math.log10(step) <= self.high]
        if len(steps) < 3:
            return _even_ticks(10**self.low, 10**self.high, most, whole)
        return {step: f"{step:,g}" for step in steps[:: math.ceil(len(steps) / most)]}


def _even_ticks(low: float, high: float, most: int, whole: bool) -> dict[float, str]:
    least = max((high - low) / most, 1.0 if whole else 0.0)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(m * power for m in (1, 2, 5, 10) if m * power >= least * (1 - 1e-9))
    counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return {count * step: _tick_label(count * step, step) for count in counts}


def _tick_label(value: float, step: float) -> str:
    if value == 0:
        return "0"
    if not 1e-5 <= step < 1e12:
        return f"{value:.{1 + max(math.ceil(math.log10(abs(value) / step)), 0)}g}"
    for unit, suffix in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if step >= max(unit / 10, 1e4):
            return f"{value / unit:,.10g}{suffix}"
    decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
    # Four digits take no comma, as they may be a year.
    return f"{value:{',' if abs(value) >= 1e4 else ''}.{decimals}f}"
