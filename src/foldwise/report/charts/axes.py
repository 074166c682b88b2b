"""Scales from values to shares of an axis, and their ticks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from foldwise.core.arrays import Array
from foldwise.report.charts.markup import LETTER

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# Far outside any chart, yet short to write.
FARTHEST_SHARE = 100
MOST_TICKS = 10
# NumPy's units of time, with the multiples that make round ticks.
CALENDAR = {
    "m": (1, 5, 15, 30),
    "h": (1, 3, 6, 12),
    "D": (1, 2, 4, 7, 14),
    "M": (1, 2, 3, 4, 6),
    "Y": (1, 2, 5, 10, 20, 50, 100, 500, 5000),
}


def is_dated(values: ArrayLike) -> bool:
    return np.asarray(values).dtype.kind == "M"


def placed(values: ArrayLike, log: bool = False) -> Array:
    """Values as an axis spaces them, dates in seconds; NaN where it has no place for one."""
    if is_dated(values):
        values = (np.asarray(values) - np.datetime64(0, "s")) / np.timedelta64(1, "s")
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
    """`low` and `high` are the spaced values at its ends. `whole` allows no fraction as a tick."""

    low: float
    high: float
    log: bool = False
    dated: bool = False
    whole: bool = False

    def shares(self, values: ArrayLike) -> Array:
        """How far along the axis each value lies: 0 at `low`, and 1 at `high`."""
        shares = (placed(values, self.log) - self.low) / (self.high - self.low)
        return np.asarray(np.clip(shares, -FARTHEST_SHARE, FARTHEST_SHARE))

    def share(self, value: float) -> float:
        return float(self.shares(value)[0])

    def ticks(self, most: int) -> dict[float, str]:
        """The shares of round values, at most `most` steps in all, with their labels."""
        if self.dated:
            ticks = _date_ticks(self.low, self.high, most)
        elif self.log:
            ticks = _log_ticks(self.low, self.high, most)
        else:
            ticks = _even_ticks(self.low, self.high, most, self.whole)
        return {self.share(value): label for value, label in ticks.items()}

    def ticks_across(self, pixels: float) -> dict[float, str]:
        """As many ticks as stand side by side in so many pixels."""
        for most in range(MOST_TICKS, 0, -1):
            ticks = self.ticks(most)
            widest = LETTER * max(map(len, ticks.values()), default=0)
            if (pixels * np.diff(list(ticks)) >= max(widest + 6, 30)).all():
                break
        return ticks


def _date_ticks(low: float, high: float, most: int) -> dict[float, str]:
    ends = np.array([low, high]).astype("datetime64[s]")
    for unit, multiples in CALENDAR.items():
        first, last = ends.astype(f"datetime64[{unit}]").astype(int)
        if step := next((m for m in multiples if (last - first) / m <= most), None):
            dates = np.arange((first // step + 1) * step, last + 1, step).astype(f"M8[{unit}]")
            labels = [str(date) for date in dates]
            if unit in "mh":
                labels = [str(date)[5:].replace("T", " ") for date in dates.astype("M8[m]")]
            return dict(zip(placed(dates.astype("M8[s]")), labels, strict=True))
    return {}


def _log_ticks(low: float, high: float, most: int) -> dict[float, str]:
    powers = range(math.ceil(low), math.floor(high) + 1)
    if len(powers) >= 3:
        plain = powers[0] >= -3 and powers[-1] <= 4
        return {
            10.0**p: f"{10.0**p:,g}" if plain else f"10{str(p).translate(SUPERSCRIPTS)}"
            for p in powers[:: math.ceil(len(powers) / most)]
        }
    steps = [m * 10.0**p for p in range(powers.start - 1, powers.stop) for m in (1, 2, 5)]
    steps = [step for step in steps if low <= math.log10(step) <= high]
    if len(steps) < 3:
        return _even_ticks(10**low, 10**high, most, whole=False)
    return {step: _tick_label(step, step) for step in steps[:: math.ceil(len(steps) / most)]}


def _even_ticks(low: float, high: float, most: int, whole: bool) -> dict[float, str]:
    least = max((high - low) / most, 1.0 if whole else 0.0)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(m * power for m in (1, 2, 5, 10) if m * power >= least * (1 - 1e-9))
    counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    # Four digits take no comma, as they may be a year, unless five stand beside them.
    comma = "," if max(-low, high) >= 1e4 else ""
    return {count * step: _tick_label(count * step, step, comma) for count in counts}


def _tick_label(value: float, step: float, comma: str = ",") -> str:
    if value == 0:
        return "0"
    if not 1e-5 <= step < 1e12:
        return f"{value:.{1 + max(math.ceil(math.log10(abs(value) / step)), 0)}g}"
    for unit, suffix in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if step >= max(unit / 10, 1e4):
            return f"{value / unit:,.10g}{suffix}"
    decimals = max(-math.floor(math.log10(step) + 1e-9), 0)
    return f"{value:{comma}.{decimals}f}"
