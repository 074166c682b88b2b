"""What was known of a series at an origin, as features for each step ahead of it.

Every value is read at or before the origin, but for the columns that are known ahead. Amounts are
given as (amount - `BASE`) / `SPREAD`, so that one learner serves series of every size.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.runtime.forecasting.frequency import Frequency
from foldwise.runtime.forecasting.panel import Panel
from foldwise.runtime.forecasting.smoothing import classical_forecasts

Floats = NDArray[np.float64]

BASE, SPREAD, STEP = "classical forecast", "usual change", "steps ahead"
LAST, SEASONAL, RECENT = "last value", "last season", "recent mean"
SIZE, ZEROS = "size", "share of zeros"
THETA, SMOOTHED = "theta", ["exponential smoothing", "slow level", "quick level"]
AHEAD, OF_THE_SERIES, CALENDAR = "ahead", "of the series", "calendar: "
SHORTEST_WINDOW, CYCLES_IN_WINDOW = 120, 6
CELLS_AT_ONCE = 500_000


@dataclass
class Lags:
    """`seasons` are those to smooth, the main one first. `year` is in steps, or 0 if unused."""

    frequency: Frequency
    horizon: int
    seasons: list[int]
    year: int = 0
    known_ahead: list[str] = field(default_factory=list)

    @property
    def season(self) -> int:
        return self.seasons[0] if self.seasons else 1

    @property
    def reach(self) -> int:
        """How many steps of history a forecast reads."""
        return max(_window(self.season), self.year + 4 * self.season + self.horizon, self.horizon)

    @property
    def longest_silence(self) -> int:
        """A series without a value for more steps than this has stopped."""
        return min(max(self.horizon, min(self.season, 4 * self.horizon), 2), SHORTEST_WINDOW)

    def features(
        self, panel: Panel, series: NDArray[Any], origins: NDArray[Any], steps: NDArray[Any]
    ) -> dict[str, Floats]:
        """For each pair of a series and an origin, its row of `steps`; the results are flat."""
        filled = filled_forward(panel.values, self.season)
        others = {
            name: filled_forward(values, 1) if name not in self.known_ahead else values
            for name, values in panel.columns.items()
        }
        size = max(1, CELLS_AT_ONCE // _window(self.season))
        pieces = []
        for start in range(0, len(series), size):
            some = slice(start, start + size)
            view = _View(series[some, None], origins[some, None], steps[some])
            found = self._of_target(view, filled) | self._of_others(view, others)
            found |= {
                f"{n} [{OF_THE_SERIES}]": each[view.series] for n, each in panel.static.items()
            }
            pieces.append({n: np.broadcast_to(v, view.steps.shape) for n, v in found.items()})
        features = {
            n: np.concatenate([p[n] for p in pieces], dtype=float).ravel() for n in pieces[0]
        }
        ahead, place = np.unique(origins[:, None] + steps, return_inverse=True)
        calendar = self.frequency.calendar(panel.first + ahead)
        return features | {CALENDAR + n: part[place.ravel()] * 1.0 for n, part in calendar.items()}

    def _of_target(self, view: _View, values: Floats) -> dict[str, Floats]:
        season = self.season
        window = view.past(values, _window(season))
        last = window[:, -1:]
        amounts = classical_forecasts(window, season, view.steps)
        base = (amounts[THETA] + amounts[SMOOTHED[0]]) / 2
        for other in self.seasons[1:]:
            shorter = classical_forecasts(window[:, -_window(other) :], other, view.steps)
            amounts |= {f"{name} (season {other})": each for name, each in shorter.items()}
        amounts |= {LAST: last, "last value but one": window[:, -2:-1]}
        amounts |= {RECENT: _mean(window[:, -max(season, 8) :]), "long-run mean": _mean(window)}
        amounts["mean of the last 3"] = _mean(window[:, -3:])
        for each in self.seasons:
            amounts |= _seasonal(view, values, each, "" if each == season else f" (season {each})")
        amounts[SEASONAL] = _or(amounts.get(SEASONAL, last), last)
        if self.year:
            amounts |= self._year_ago(view, values)

        recent = window[:, -max(2 * season, 24) :]
        changes = [np.abs(recent[:, lag:] - recent[:, :-lag]) for lag in {1, season}]
        spread = _mean(np.hstack([_mean(change) for change in changes]))
        size = _mean(np.abs(window))
        spread = np.maximum(_or(spread, size / 4), 0.02 * _mean(np.abs(window - _mean(window))))
        spread = np.maximum(spread, 1e-6 * size + 1e-30)
        features = {name: (_or(each, base) - base) / spread for name, each in amounts.items()}
        for each in self.seasons[-1:] or [1]:
            typical = _median([view.back(values, cycle * each) for cycle in range(1, 5)])
            surprise = _or(last - typical, 0.0) / spread
            for half_life in (1, 6):
                features[f"last surprise (half-life {half_life})"] = surprise * 0.5 ** (
                    view.steps / half_life
                )
        features[SIZE] = np.arcsinh(base / spread)
        features[ZEROS] = _mean(np.where(np.isnan(recent), np.nan, recent == 0))
        return {BASE: base, SPREAD: spread, STEP: view.steps} | features

    def _year_ago(self, view: _View, values: Floats) -> dict[str, Floats]:
        """What followed the same origin a year ago, moved to this year's level."""
        season = self.season if self.season < self.year else 1
        then = view.at(values, view.steps - self.year)
        around = _median([view.at(values, view.steps - self.year + k * season) for k in (-1, 0, 1)])
        amounts = {}
        for span in (season, 4 * season):
            now, before = (_mean(view.past(values, span, lag)) for lag in (0, self.year))
            growth = np.divide(now, before, out=np.ones_like(now), where=(before > 0) & (now > 0))
            amounts[f"a year ago (level of {span})"] = then * growth.clip(0.25, 4)
        return amounts | {"around a year ago": around * growth.clip(0.25, 4)}

    def _of_others(self, view: _View, columns: dict[str, Floats]) -> dict[str, Floats]:
        features = {}
        for name, values in columns.items():
            usual = _mean(view.past(values, max(self.season, 8)))
            if name in self.known_ahead:
                ahead = view.at(values, view.steps, is_known_ahead=True)
                features[f"{name} [{AHEAD}]"] = ahead
                features[f"{name} [against usual]"] = ahead - usual
                for season in self.seasons or [1]:
                    then = view.at(values, view.steps - season * -(-view.steps // season))
                    features[f"{name} [against {season} before]"] = ahead - then
            else:
                features[f"{name} [at the origin]"] = view.back(values, 0) - usual
                features[f"{name} [a horizon before]"] = (
                    view.at(values, view.steps - self.horizon) - usual
                )
        return features


def source_of(feature: str) -> str | None:
    """The table's column that a feature is made of, unless that is the target or the time."""
    return feature.rpartition(" [")[0] if feature.endswith("]") else None


def is_deviation(feature: str) -> bool:
    """Whether zero means "as usual", so that the feature suits a linear model."""
    if feature.endswith("]"):
        return not feature.endswith((f"[{AHEAD}]", f"[{OF_THE_SERIES}]"))
    return feature not in (BASE, SPREAD, STEP, SIZE, ZEROS) and not feature.startswith(CALENDAR)


@dataclass(frozen=True)
class _View:
    """Reads arrays of (series, steps) relative to origins. It gives NaN for what lies ahead."""

    series: NDArray[Any]
    origins: NDArray[Any]
    steps: NDArray[Any]

    def at(self, values: Floats, offsets: Any, is_known_ahead: bool = False) -> Floats:
        places = self.origins + offsets
        last = values.shape[1] - 1 if is_known_ahead else self.origins
        found = values[self.series, places.clip(0, values.shape[1] - 1)]
        return np.asarray(np.where((places >= 0) & (places <= last), found, np.nan))

    def back(self, values: Floats, lag: int) -> Floats:
        return self.at(values, -lag)

    def past(self, values: Floats, span: int, lag: int = 0) -> Floats:
        return self.at(values, np.arange(1 - span, 1) - lag)


def _seasonal(view: _View, values: Floats, season: int, suffix: str) -> dict[str, Floats]:
    nearest = view.steps - season * -(-view.steps // season)
    cycles = [view.at(values, nearest - cycle * season) for cycle in range(4)]
    amounts = {SEASONAL: cycles[0], "season before last": cycles[1]}
    amounts["median of 4 seasons"] = _median(cycles)
    for span in (1, 4, 13):
        change = _mean(view.past(values, span) - view.past(values, span, season))
        amounts[f"last season, moved by the last {span}"] = cycles[0] + _or(change, 0.0)
    return {name + suffix: each for name, each in amounts.items()}


def filled_forward(values: Floats, season: int) -> Floats:
    """A gap takes the last value, plus the change that the same step showed a season before."""
    filled = values.copy()
    is_gap = np.isnan(values) & np.maximum.accumulate(~np.isnan(values), axis=1)
    for step in np.flatnonzero(is_gap.any(axis=0)):
        rows = is_gap[:, step]
        guess = filled[rows, step - 1]
        if 1 < season < step:
            guess = guess + _or(filled[rows, step - season] - filled[rows, step - season - 1], 0.0)
        filled[rows, step] = guess
    return filled


def _window(season: int) -> int:
    return max(SHORTEST_WINDOW, CYCLES_IN_WINDOW * season)


def _or(values: Floats, otherwise: Any) -> Floats:
    return np.where(np.isnan(values), otherwise, values)


def _mean(values: Floats) -> Floats:
    """Of each row's known values, as a column; NaN where it has none."""
    known = (~np.isnan(values)).sum(axis=1, keepdims=True)
    return np.asarray(np.nansum(values, axis=1, keepdims=True) / np.where(known, known, np.nan))


def _median(parts: list[Floats]) -> Floats:
    ordered = np.sort(parts, axis=0)
    known = (~np.isnan(ordered)).sum(axis=0, keepdims=True)
    low, high = (np.take_along_axis(ordered, at, axis=0) for at in ((known - 1) // 2, known // 2))
    return np.asarray((low + high)[0] / 2)
