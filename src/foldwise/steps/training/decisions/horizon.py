"""How the errors of a forecast grow with the series' usual change and with the step."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression

from foldwise.core.arrays import Array
from foldwise.runtime.forecasting.lags import SPREAD, STEP

HUGE = 1e150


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
