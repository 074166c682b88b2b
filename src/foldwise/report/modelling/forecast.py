"""The forecast section: history, forecasts and intervals, and the error by step."""

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.wording import percent
from foldwise.report.blocks import Block, Figures, Heading, Note, Section
from foldwise.report.charts.marks import Band, Chart, Line, Mark, Reference
from foldwise.result import Modelled
from foldwise.runtime.forecasting.lags import STEP
from foldwise.runtime.forecasting.model import ForecastModel, series_name
from foldwise.runtime.forecasting.panel import CannotForecast
from foldwise.steps.data.forecasting.history import History
from foldwise.steps.data.splitters.rolling_origin import ORIGIN, SERIES
from foldwise.steps.evaluation.rivals import plain_rivals

SERIES_SHOWN = 2
MOST_STEPS_SHOWN = 700


def forecast_section(modelled: Modelled) -> Section:
    history, holdout = modelled.dataset.history, modelled.dataset.holdout
    assert history is not None
    predicted = modelled.evaluation.predictions
    low, high = modelled.model.decision.interval(predicted, holdout.table)
    tested = holdout.table[[SERIES, ORIGIN, STEP]].assign(
        value=predicted, low=low, high=high, error=np.abs(predicted - holdout.y), y=holdout.y
    )
    last = tested[tested[ORIGIN] == tested[ORIGIN].max()]
    forecasts = {"tested": last, "forecast": _next_steps(modelled, history)}
    keys = history.panel.keys
    blocks: list[Block] = [
        f"The model was tested from {tested[ORIGIN].nunique():,} origins in the hold-out. Each "
        "chart shows the last of those forecasts, and then what the shipped model expects next. "
        f"The shading is the {percent(modelled.model.decision.coverage)} interval."
    ]
    if forecasts["forecast"] is None:
        blocks.append(Note("The next steps are not drawn: they need the values known ahead."))
    if len(keys) == 1:
        blocks.append(_chart(history.series.target, [0], history, forecasts))
    else:
        note = "The total's interval adds the series' own, as if they all erred together."
        totals = tested.assign(y=tested["y"].abs()).groupby(SERIES)[["y", "error"]].sum()
        totals = totals[totals.index.isin(last[SERIES])]
        largest = totals["y"].nlargest(SERIES_SHOWN).index
        # A tiny series errs most in proportion, and matters least.
        sizeable = totals[totals["y"] >= totals["y"].quantile(0.25)].drop(largest, errors="ignore")
        worst = (sizeable["error"] / sizeable["y"]).dropna().nlargest(SERIES_SHOWN).index
        charts = [
            _chart(f"{title}: {_named(history, at)}", [at], history, forecasts)
            for title, places in (("Largest", largest), ("Worst", worst))
            for at in places
        ]
        blocks += [_chart("The total of all series", list(totals.index), history, forecasts, note)]
        blocks += [Figures(charts)]
    return Section("Forecast", [*blocks, Heading("By step"), *_by_step(modelled, tested)])


def _named(history: History, series: int) -> str:
    return f"{', '.join(history.series.series)} {series_name(history.panel.keys[series])}"


def _next_steps(modelled: Modelled, history: History) -> pd.DataFrame | None:
    """None where the forecast needs values that are known ahead and were not given."""
    model = modelled.shipped
    assert isinstance(model, ForecastModel)
    panel, horizon = model.panel(pd.DataFrame()), history.lags.horizon
    try:
        rows = model.forecast(panel).iloc[:, -3:].set_axis(["value", "low", "high"], axis=1)
    except CannotForecast:
        return None
    places = {key: place for place, key in enumerate(history.panel.keys)}
    rows[SERIES] = np.repeat([places[key] for key in panel.keys], horizon)
    rows[STEP] = np.tile(np.arange(1, horizon + 1), len(panel.keys))
    rows[ORIGIN] = history.panel.values.shape[1] - 1
    return rows


def _chart(
    title: str,
    series: list[int],
    history: History,
    forecasts: dict[str, pd.DataFrame | None],
    note: str = "",
) -> Chart:
    panel, lags = history.panel, history.lags
    shown = max(
        min(max(6 * lags.horizon, lags.season + lags.horizon), MOST_STEPS_SHOWN), 2 * lags.horizon
    )
    steps = np.arange(panel.values.shape[1])[-shown:]
    actual = pd.DataFrame(panel.values[series][:, steps]).sum(min_count=1).to_numpy()

    def times(places: Array) -> Array:
        return lags.frequency.times(panel.first + places.astype(int))

    marks: list[Mark] = [Line(times(steps), actual, "actual", "grey")]
    for colour, (label, rows) in enumerate(forecasts.items()):
        if rows is not None and len(rows := rows[rows[SERIES].isin(series)]):
            sums = rows.groupby(rows[ORIGIN] + rows[STEP])[["value", "low", "high"]].sum()
            x = times(sums.index.to_numpy())
            marks.append(Band(x, sums["low"], "", colour, y_end=sums["high"]))
            marks.append(Line(x, sums["value"], label, colour, dots=len(x) < 3))
    return Chart(title, history.series.time, history.series.target, marks, note=note)


def _by_step(modelled: Modelled, tested: pd.DataFrame) -> list[Block]:
    dataset, aim = modelled.dataset, modelled.model.decision.coverage
    name = modelled.evaluation.baseline_name
    rival = plain_rivals(dataset.training, dataset.holdout)[name].predicted
    covered = tested["y"].between(tested["low"], tested["high"])
    by_step = tested.assign(rival=np.abs(rival - tested["y"]), covered=covered).groupby(STEP).mean()
    x, dots = by_step.index.to_numpy(), len(by_step) < 20
    errors = [
        Line(x, by_step["error"], "model", dots=dots),
        Line(x, by_step["rival"], name, dots=dots),
    ]
    reach = (0, 1.05 * by_step[["error", "rival"]].max(axis=None))
    coverage: list[Mark] = [
        Reference(y=aim, label="aim"),
        Line(x, by_step["covered"], "covered", dots=dots),
    ]
    return [
        f"The {percent(aim)} intervals held {percent(covered.mean())} of the held-out values.",
        Figures(
            [
                Chart("Error by step", "steps ahead", "mean absolute error", errors, y_range=reach),
                Chart(
                    "Coverage by step", "steps ahead", "share covered", coverage, y_range=(0, 1.02)
                ),
            ]
        ),
    ]
