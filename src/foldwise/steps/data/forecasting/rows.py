"""Choose the origins to learn from and to hold out, and make a row for each step after them."""

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError
from foldwise.core.splitter import HOLDOUT_SHARE, TooFewRows
from foldwise.runtime.forecasting.lags import Lags
from foldwise.runtime.forecasting.panel import Panel
from foldwise.steps.data.splitters.rolling_origin import ORIGIN, SERIES, WHEN

# Rows to learn from, by the number of values in the panel.
ROWS_BY_VALUES = {20_000: 40_000, 2_000_000: 160_000}
STEPS_AN_ORIGIN = 8
HELD_OUT_ROWS, MOST_FORECAST_ROWS = 30_000, 1_000_000
FEWEST_ORIGINS, MOST_ORIGINS = 3, 200
FEWEST_STEPS = 6
# The series, the origins, and each origin's steps ahead.
Origins = tuple[Array, Array, Array]


def first_held_out(steps: int, horizon: int, season: int) -> int:
    """The newest fifth is held out, or less where training would lose its third cycle."""
    held = round(HOLDOUT_SHARE * steps)
    if steps - held < 3 * season:
        held = min(held, 2 * horizon)
    held = max(held, horizon + min(FEWEST_ORIGINS - 1, max(steps - 3 * horizon, 0)))
    if steps - held < max(horizon + 2, FEWEST_STEPS):
        most = min((steps - 2) // 2, steps - FEWEST_STEPS - FEWEST_ORIGINS + 1)
        raise TooFewRows(
            f"{steps:,} steps of history are too few to learn and test forecasts of {horizon}.",
            f"Bring more history{f', or give --horizon {most} or less' if most > 0 else ''}.",
        )
    return steps - held


def forecast_rows(panel: Panel, lags: Lags, cut: int, seed: int) -> tuple[pd.DataFrame, Array]:
    """The features and targets of forecasts from origins on both sides of step `cut`."""
    count, steps = panel.values.shape
    if count * lags.horizon > MOST_FORECAST_ROWS:
        raise InputError(
            f"{count:,} series of {lags.horizon:,} steps ahead are over {MOST_FORECAST_ROWS:,} "
            "forecasts.",
            "Lower --horizon, use a coarser --frequency, or choose some series with --where.",
        )
    is_live = _is_live(panel.values, lags.longest_silence)
    parts = [
        _rows(panel, lags, *_training_origins(is_live, lags, cut, seed), end=cut),
        _rows(panel, lags, *_held_out_origins(is_live, lags.horizon, cut), end=steps),
    ]
    table = pd.concat([features for features, _ in parts], ignore_index=True)
    return table, np.concatenate([y for _, y in parts])


def _is_live(values: Array, longest_silence: int) -> Array:
    """Whether each series has a recent value at each step, as `forecast` would ask of it."""
    steps = np.arange(values.shape[1])
    last = np.maximum.accumulate(np.where(np.isnan(values), -np.inf, steps), axis=1)
    return np.asarray(steps - last <= longest_silence)


def _training_origins(is_live: Array, lags: Lags, cut: int, seed: int) -> Origins:
    """A seeded sample of the origins that have some history, each with a few of its steps."""
    random = np.random.default_rng(seed)
    first = min(lags.season + 1, cut // 3) if lags.seasons else min(4, cut // 4)
    series, origins = np.nonzero(is_live[:, first : cut - 1])
    rows = np.interp(len(series), list(ROWS_BY_VALUES), list(ROWS_BY_VALUES.values()))
    width = min(lags.horizon, max(STEPS_AN_ORIGIN, int(rows // max(len(series), 1))))
    chosen = np.sort(random.permutation(len(series))[: int(rows // width)])
    steps = 1 + random.random((len(chosen), lags.horizon)).argsort(axis=1)[:, :width]
    return series[chosen], first + origins[chosen], steps


def _held_out_origins(is_live: Array, horizon: int, cut: int) -> Origins:
    """Evenly spaced origins, each with its whole horizon, up to the table's end."""
    count, steps = is_live.shape
    wanted = int(np.clip(HELD_OUT_ROWS // (count * horizon), FEWEST_ORIGINS, MOST_ORIGINS))
    spaced = np.unique(np.linspace(cut - 1, steps - 1 - horizon, wanted).round().astype(int))
    series, places = np.nonzero(is_live[:, spaced])
    return series, spaced[places], np.tile(np.arange(1, horizon + 1), (len(series), 1))


def _rows(
    panel: Panel, lags: Lags, series: Array, origins: Array, steps: Array, end: int
) -> tuple[pd.DataFrame, Array]:
    """The forecasts whose value is known, and lies before step `end`."""
    if not len(series):
        raise TooFewRows(
            "No series runs from the older steps into the newest ones, so none can be tested.",
            "Check --series and --time, or bring series that share their dates.",
        )
    features = lags.features(panel, series, origins, steps)
    ahead = (origins[:, None] + steps).ravel()
    series, origins = (np.repeat(each, steps.shape[1]) for each in (series, origins))
    y = np.where(ahead < end, panel.values[series, ahead.clip(max=end - 1)], np.nan)
    places = {SERIES: series, ORIGIN: origins, WHEN: lags.frequency.times(panel.first + ahead)}
    known = ~np.isnan(y)
    return pd.DataFrame({name: each[known] for name, each in (features | places).items()}), y[known]
