"""How the errors of a forecast grow with the series' usual change and with the step."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression

from foldwise.core.arrays import Array
from foldwise.runtime.forecasting.lags import SPREAD, STEP
from foldwise.steps.data.splitters.rolling_origin import WHEN

HUGE = 1e150
# Where dates explain this share of the errors' variance, a date counts as one case.
SHARED_LUCK = 0.1
CASES_OF_DOUBT = 5


def horizon_factors(errors: Array, table: pd.DataFrame) -> list[dict[str, Any]]:
    """Factors for `error_scale`: one in proportion to the spread, one that rises with the step."""
    steps, sizes = table[STEP].to_numpy(), np.abs(errors) / table[SPREAD].to_numpy()
    sizes = np.minimum(sizes, np.quantile(sizes, 0.98))
    knots = np.unique(steps)
    rising = IsotonicRegression(y_min=1e-3 * sizes.mean() or 1).fit(steps, sizes).predict(knots)
    # Few origins can hide the growth, so a gentle one is always allowed for.
    rising = np.maximum.accumulate(rising / knots**0.03) * knots**0.03
    return [
        {"column": SPREAD, "knots": [0, HUGE], "sizes": [0, HUGE], "otherwise": 1.0},
        {"column": STEP, "knots": knots.tolist(), "sizes": rising.tolist(), "otherwise": 1.0},
    ]


def allowed_misses(scaled: Array, table: pd.DataFrame) -> float:
    """The share of the nominal misses to aim at, as few dates of shared luck hide the tails."""
    by_date = pd.Series(scaled.clip(-5, 5)).groupby(table[WHEN].to_numpy()).mean()
    shared = np.mean(by_date**2) / (np.mean(scaled.clip(-5, 5) ** 2) or 1.0)
    return float(max(0.6, 1 - CASES_OF_DOUBT * min(1, shared / SHARED_LUCK) / len(by_date)))
