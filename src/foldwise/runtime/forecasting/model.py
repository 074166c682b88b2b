"""The model that `foldwise forecast` applies: history in, the next steps out."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from foldwise.runtime.cells import ColumnSpec, find_columns
from foldwise.runtime.forecasting.lags import Lags
from foldwise.runtime.forecasting.panel import CannotForecast, Key, Panel, SeriesLayout
from foldwise.runtime.model import Model, SupervisedModel

OUTPUTS = ("prediction", "prediction_low", "prediction_high")


@dataclass(kw_only=True)
class ForecastModel(Model):
    """Continues the stored `history`, and any newer rows, by applying `regression` to their lags.

    Rows with a blank target give the columns that are known ahead. With no rows, it continues
    from the end of training.
    """

    independent_rows: ClassVar[bool] = False

    series: SeriesLayout
    lags: Lags
    history: Panel
    regression: SupervisedModel

    @property
    def place_columns(self) -> list[str]:
        """The columns that every row needs: its series and its time."""
        return [*self.series.series, self.series.time]

    def columns_to_read(self, raw: Any) -> list[ColumnSpec]:
        present = find_columns(
            getattr(raw, "column_names", getattr(raw, "columns", raw)), self.columns
        )
        wanted = {*present, *self.place_columns} if present or len(raw) else set()
        return [spec for spec in self.columns if spec.name in wanted]

    def empty_output(self) -> pd.DataFrame:
        blank = np.empty((0, self.lags.horizon))
        return self._rows(replace(self.history, keys=[]), dict.fromkeys(OUTPUTS, blank))

    def predict_typed(self, typed: pd.DataFrame) -> pd.DataFrame:
        return self.forecast(self.panel(typed))

    def packages(self) -> set[str]:
        return self.regression.packages()

    def panel(self, typed: pd.DataFrame) -> Panel:
        """The series to forecast, with their history up to the origin."""
        layout, lags = self.series, self.lags
        typed = typed.reindex(columns=[spec.name for spec in self.columns])
        new = layout.panel(typed, lags.horizon) if typed[layout.time].count() else None
        has_history = new is not None and new.values.shape[1] > 0
        origin = new.origin if new is not None and has_history else self.history.origin
        span = (self.history.keys if new is None else new.keys, origin + 1 - lags.reach, origin)
        panel = self.history.part(*span, lags.horizon)
        if new is not None:
            if not has_history:
                ahead = int(layout.frequency.steps(typed[layout.time].dropna().to_numpy()).min())
                new = layout.panel(typed, max(origin + 1 - ahead, 0) + lags.horizon)
            panel = replace(_overlaid(panel, new.part(*span, lags.horizon)), notes=new.notes)
        panel.values = layout.with_zeros(panel.values)
        is_running = panel.silent_steps() <= lags.longest_silence
        if not is_running.any():
            raise CannotForecast(
                "None of these series has a recent value to continue from.",
                f"Give rows with '{layout.target}' filled in, or spell the series as in training.",
            )
        notes, running = panel.notes, [panel.keys[at] for at in np.flatnonzero(is_running)]
        if stopped := [panel.keys[at] for at in np.flatnonzero(~is_running)]:
            notes["stopped_series"] = stopped_message(stopped)
        return replace(panel.part(running, *span[1:], lags.horizon), notes=notes)

    def forecast(self, panel: Panel) -> pd.DataFrame:
        """A row for each series and step: its key, its time, the prediction and the interval."""
        self._require_known_ahead(panel)
        count, horizon = len(panel.keys), self.lags.horizon
        steps = np.tile(np.arange(1, horizon + 1), (count, 1))
        origins = np.full(count, panel.values.shape[1] - 1)
        features = pd.DataFrame(self.lags.features(panel, np.arange(count), origins, steps))
        predicted = self.regression.predict_typed(features)
        values, low, high = (predicted[name].to_numpy().reshape(count, horizon) for name in OUTPUTS)
        low = values - np.maximum.accumulate(values - low, axis=1)
        high = values + np.maximum.accumulate(high - values, axis=1)
        floor = np.where((panel.values < 0).any(axis=1), -np.inf, 0.0)[:, None]
        floored = (np.maximum(each, floor) for each in (values, low, high))
        return self._rows(panel, dict(zip(OUTPUTS, floored, strict=True)))

    def _rows(self, panel: Panel, outputs: dict[str, Any]) -> pd.DataFrame:
        count, horizon = len(panel.keys), self.lags.horizon
        # The stored keys go along, so that a column's type does not hang on the series asked for.
        keys = [*panel.keys, *self.history.keys]
        table = pd.DataFrame(keys, columns=self.series.series, index=range(len(keys)))
        for spec in (spec for spec in self.columns if spec.name in table):
            cells = table[spec.name]
            if cells.dtype.kind == "f" and (cells % 1 == 0).all():
                table[spec.name] = cells.astype(bool if spec.type == "boolean" else np.int64)
        table = table.iloc[np.repeat(np.arange(count), horizon)].reset_index(drop=True)
        times = self.series.frequency.written(panel.origin + np.arange(1, horizon + 1))
        table[self.series.time] = np.tile(times, count)
        return table.assign(**{name: each.ravel() for name, each in outputs.items()})

    def _require_known_ahead(self, panel: Panel) -> None:
        horizon = self.lags.horizon
        absent = [
            name
            for name in self.lags.known_ahead
            if np.isnan(panel.columns[name][:, -horizon:]).all(axis=0).any()
            or np.isnan(panel.columns[name][:, -horizon:]).all(axis=1).any()
        ]
        if absent:
            first, last = self.series.frequency.written(panel.origin + np.array([1, horizon]))
            raise CannotForecast(
                f"The forecast needs {', '.join(map(repr, absent))} for each series, from {first} "
                f"to {last}.",
                f"Give rows for those times, with those columns and blank '{self.series.target}'.",
            )


def stopped_message(keys: list[Key]) -> str:
    examples = "; ".join(map(series_name, keys[:5]))
    return f"{len(keys):,} series have no recent value, and are not forecast (such as {examples})."


def series_name(key: Key) -> str:
    return ", ".join(f"{part:.15g}" if isinstance(part, float) else str(part) for part in key)


def _overlaid(old: Panel, new: Panel) -> Panel:
    def newest(before: Any, after: Any) -> Any:
        return np.where(np.isnan(after), before, after)

    return replace(
        old,
        values=newest(old.values, new.values),
        columns={name: newest(each, new.columns[name]) for name, each in old.columns.items()},
        static={name: newest(each, new.static[name]) for name, each in old.static.items()},
    )
