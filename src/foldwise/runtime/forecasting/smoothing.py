"""Classical forecasts of many windows at once: seasonal indices, exponential smoothing and Theta.

A window is one series' last values up to an origin, with NaN before the series starts. Each
forecast reads its own window and nothing else, so none can see past its origin.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

ALPHAS = (0.03, 0.1, 0.2, 0.35, 0.55, 0.8, 1.0)
# The level's weight, and the trend's as a share of it.
HOLT_WEIGHTS = ((0.1, 0.1), (0.3, 0.1), (0.5, 0.3), (0.9, 0.1), (0.9, 0.5))
DAMPING = 0.93


@dataclass(frozen=True)
class Seasonality:
    """`indices` is (windows, season), from the step after the origin on. They multiply where
    `is_ratio`, and are added elsewhere.
    """

    indices: Floats
    is_ratio: NDArray[np.bool_]

    def removed(self, windows: Floats) -> Floats:
        indices = self.indices[:, np.arange(-windows.shape[1], 0) % self.indices.shape[1]]
        ratio = self.is_ratio[:, None]
        return np.asarray((windows - indices * ~ratio) / np.where(ratio, indices, 1))

    def restored(self, values: Floats, steps: NDArray[Any]) -> Floats:
        indices = np.take_along_axis(self.indices, (steps - 1) % self.indices.shape[1], axis=1)
        return np.asarray(np.where(self.is_ratio[:, None], values * indices, values + indices))


def seasonality(windows: Floats, season: int, discount: float) -> Seasonality:
    """Classical decomposition. Each cycle counts `discount` times as much as the one after it.

    The indices are shrunk by the share of their variance that the cycles do not agree on.
    """
    count, width = windows.shape
    known = ~np.isnan(windows)
    if season < 2 or width < season:
        return Seasonality(np.zeros((count, 1)), np.zeros(count, dtype=bool))
    trend = _moving_mean(windows, known, season)
    is_ratio = np.asarray(np.nanmin(windows / np.where(trend > 0, trend, np.inf), axis=1) > 0.01)
    deviations = np.where(known, windows - trend, 0) / np.where(is_ratio[:, None], trend, 1)
    cycles = -(-width // season)
    padding = ((0, 0), (cycles * season - width, 0))
    deviations = np.pad(deviations, padding).reshape(count, cycles, season)
    weights = np.pad(known, padding).reshape(count, cycles, season) * (
        discount ** np.arange(cycles)[::-1, None]
    )
    total = np.maximum(weights.sum(axis=1), 1e-300)
    means = (weights * deviations).sum(axis=1) / total
    unshared = (weights**2).sum(axis=1) / total / total
    scatter = (weights * (deviations - means[:, None]) ** 2).sum(axis=(1, 2))
    freedom = (total * (1 - unshared)).sum(axis=1)
    # With one cycle, noise and season cannot be told apart, and half is kept.
    signal = (means**2).mean(axis=1)
    noise = np.where(freedom > 1, scatter / np.maximum(freedom, 1) * unshared.mean(1), signal / 2)
    kept = np.clip(1 - noise / np.maximum(signal, 1e-300), 0, 1) * (known.sum(axis=1) >= season)
    indices = (means - means.mean(axis=1, keepdims=True)) * kept[:, None]
    return Seasonality(
        np.where(is_ratio[:, None], np.maximum(1 + indices, 0.01), indices), is_ratio
    )


def _moving_mean(windows: Floats, known: NDArray[np.bool_], span: int) -> Floats:
    """Centred over one season, and held level at both ends."""
    width = windows.shape[1]
    sums = np.pad(np.nancumsum(windows, axis=1), ((0, 0), (1, 0)))
    means = (sums[:, span:] - sums[:, :-span]) / span
    first = np.minimum(known.argmax(axis=1), width - span)[:, None]
    starts = (np.arange(width) - span // 2, np.arange(width) - (span - 1) // 2)
    halves = (np.take_along_axis(means, np.clip(s, first, width - span), axis=1) for s in starts)
    return np.asarray(sum(halves) / 2)


@dataclass(frozen=True)
class Smoothed:
    """The level, trend and one-step error of each window, under each of a bank of weights."""

    level: Floats
    trend: Floats
    error: Floats

    def weights(self, observed: NDArray[Any]) -> Floats:
        """Akaike weights: averaging over the bank is steadier than picking its best."""
        fit = np.minimum(observed, 100) / 2 * np.log(self.error + 1e-300)
        weights = np.exp(fit.min(axis=0) - fit)
        return np.asarray(weights / weights.sum(axis=0))


def smoothed(windows: Floats, bank: list[tuple[float, float]]) -> Smoothed:
    """Damped-trend exponential smoothing, as the linear filter that gives its one-step errors."""
    from scipy.signal import lfilter  # slow to import, and most models do without it

    known = ~np.isnan(windows)
    early = known & (known.cumsum(axis=1) <= 4)
    start = np.where(early, windows, 0).sum(axis=1) / early.sum(axis=1)
    centred = np.where(known, windows - start[:, None], 0)
    decay = DAMPING ** np.arange(windows.shape[1])[::-1]
    levels, trends, errors = [], [], []
    for alpha, share in bank:
        beta = alpha * share
        below = [1, alpha + DAMPING * beta - 1 - DAMPING, DAMPING * (1 - alpha)]
        misses = lfilter([1, -1 - DAMPING, DAMPING], below, centred)
        levels.append(start + centred[:, -1] - (1 - alpha) * misses[:, -1])
        trends.append(beta * (misses * decay).sum(axis=1) if beta else np.zeros(len(start)))
        errors.append(np.einsum("ij,ij->i", misses, misses) / known.sum(axis=1))
    return Smoothed(np.array(levels), np.array(trends), np.array(errors))


def slopes(windows: Floats) -> Floats:
    """Of the least-squares line through each window."""
    known = ~np.isnan(windows)
    times = np.where(known, np.arange(windows.shape[1]), np.nan)
    times = np.nan_to_num(times - np.nanmean(times, axis=1, keepdims=True))
    values = np.nan_to_num(windows - windows[:, -1:])
    return np.asarray((times * values).sum(axis=1) / np.maximum((times**2).sum(axis=1), 1))


def classical_forecasts(windows: Floats, season: int, steps: NDArray[Any]) -> dict[str, Floats]:
    """Forecasts by name, each shaped like `steps`: (windows, steps ahead)."""
    observed = (~np.isnan(windows)).sum(axis=1)
    simple = [(alpha, 0.0) for alpha in ALPHAS]

    steady = seasonality(windows, season, discount=0.95)
    adjusted = steady.removed(windows)
    bank = smoothed(adjusted, simple)
    weights = bank.weights(observed)
    alphas = np.array(ALPHAS)[:, None]
    # The level lags a trend by this many steps (Hyndman and Billah, 2003).
    lag = (weights * (1 - (1 - alphas) ** observed) / alphas).sum(axis=0)[:, None]
    level = (weights * bank.level).sum(axis=0)[:, None]
    theta = level + slopes(adjusted)[:, None] / 2 * (steps - 1 + lag)
    forecasts = {"theta": steady.restored(theta, steps)}
    for name, alpha in (("slow level", 0.1), ("quick level", 0.55)):
        forecasts[name] = steady.restored(bank.level[ALPHAS.index(alpha)][:, None], steps)

    shifting = seasonality(windows, season, discount=0.7)
    bank = smoothed(shifting.removed(windows), [*simple[1:], *HOLT_WEIGHTS])
    weights = bank.weights(observed)
    level, trend = ((weights * part).sum(axis=0)[:, None] for part in (bank.level, bank.trend))
    reach = DAMPING * (1 - DAMPING**steps) / (1 - DAMPING)
    forecasts["exponential smoothing"] = shifting.restored(level + trend * reach, steps)
    return forecasts
