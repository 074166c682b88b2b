"""Forecast with StatsForecast and MLForecast: forecast_run.py HISTORY HORIZON SEASON OUTPUT.

HISTORY is a CSV of unique_id, ds (a step's number) and y. The seconds of each peer are printed.
"""

import json
import sys
import time

import pandas as pd
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean
from mlforecast.target_transforms import LocalStandardScaler
from statsforecast import StatsForecast
from statsforecast.models import AutoETS, AutoTheta, Naive, SeasonalNaive

history, horizon, season = pd.read_csv(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])


def classical(model):
    return lambda: StatsForecast([model], freq=1).forecast(horizon, history)


def boosted():
    model = MLForecast(
        [LGBMRegressor(n_estimators=300, learning_rate=0.05, verbose=-1)],
        freq=1,
        lags=sorted({1, 2, 3, season}),
        lag_transforms={1: [RollingMean(max(season, 4), min_samples=1)]},
        target_transforms=[LocalStandardScaler()],
    )
    return model.fit(history).predict(horizon)


PEERS = {
    "last": classical(Naive()),
    "seasonal": classical(SeasonalNaive(season)),
    "ets": classical(AutoETS(season)),
    "theta": classical(AutoTheta(season)),
    "mlforecast": boosted,
}
forecasts, seconds = {}, {}
for name, forecast in PEERS.items():
    started = time.perf_counter()
    forecasts[name] = forecast().set_index(["unique_id", "ds"]).iloc[:, 0]
    seconds[name] = time.perf_counter() - started
pd.DataFrame(forecasts).to_csv(sys.argv[4])
print(json.dumps(seconds))
