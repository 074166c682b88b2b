"""`foldwise forecast`: continue a model's series, from its own history or from newer rows."""

from typing import Any

import pandas as pd

from foldwise.core.errors import InputError
from foldwise.core.findings import Finding
from foldwise.reading import ReadOptions, read_like
from foldwise.runtime.forecasting.model import ForecastModel
from foldwise.runtime.forecasting.panel import CannotForecast


def read_history(
    model: ForecastModel, data: Any, reading: ReadOptions
) -> tuple[pd.DataFrame, list[Finding]]:
    """The typed rows of `data`, or no rows where it is None."""
    if data is None:
        return pd.DataFrame(), []
    needed = [spec for spec in model.columns if spec.name in model.place_columns]
    optional = [spec for spec in model.columns if spec not in needed]
    table = read_like(data, needed, model.layout, reading, optional)
    return table.typed, table.findings


def forecast_rows(model: ForecastModel, typed: pd.DataFrame) -> tuple[pd.DataFrame, list[Finding]]:
    """The forecast, and what is odd in the history that it continues."""
    try:
        panel = model.panel(typed)
        rows = model.forecast(panel)
    except CannotForecast as error:
        raise InputError(error.problem, error.hint) from None
    return rows, [Finding(code, "warning", message) for code, message in panel.notes.items()]
