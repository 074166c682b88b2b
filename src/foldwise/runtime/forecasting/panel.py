"""From typed rows to one array of series by steps, the same way in training and in forecasting."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.runtime.forecasting.frequency import DAY, HOUR, Frequency, in_unit

Floats = NDArray[np.float64]
Key = tuple[Any, ...]

MOST_CELLS = 100_000_000
FEWEST_STEPS_TO_JUDGE = 12


class CannotForecast(ValueError):
    """The rows cannot be laid out or continued: a problem line and a hint line."""

    def __init__(self, problem: str, hint: str) -> None:
        super().__init__(problem, hint)
        self.problem, self.hint = problem, hint

    def __str__(self) -> str:
        return f"{self.problem} {self.hint}"


@dataclass
class Panel:
    """Arrays of (series, steps), from step `first` on, with NaN where a value is unknown.

    `values` ends at the origin, the last step of history. `columns` holds the other columns as
    numbers, and may run past it. `static` has one number for each series. `notes` are the
    messages of findings, by their codes.
    """

    first: int
    keys: list[Key]
    values: Floats
    columns: dict[str, Floats] = field(default_factory=dict)
    static: dict[str, Floats] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)

    @property
    def origin(self) -> int:
        return self.first + int(self.values.shape[1]) - 1

    def part(self, keys: list[Key], first: int, origin: int, horizon: int) -> Panel:
        """These series from step `first` to `origin`, and their columns a horizon further."""
        places = {key: place for place, key in enumerate(self.keys)}
        rows = np.array([places.get(key, -1) for key in keys], dtype=int)
        found = rows >= 0

        def cut(values: Floats, last: int) -> Floats:
            part = np.full((len(keys), last + 1 - first), np.nan)
            start, end = max(first, self.first), min(last + 1, self.first + values.shape[1])
            if start < end:
                steps = slice(start - self.first, end - self.first)
                part[found, start - first : end - first] = values[rows[found], steps]
            return part

        return Panel(
            first,
            keys,
            cut(self.values, origin),
            {name: cut(values, origin + horizon) for name, values in self.columns.items()},
            {name: np.append(values, np.nan)[rows] for name, values in self.static.items()},
        )

    def silent_steps(self) -> NDArray[np.intp]:
        """For each series, how many steps ago it last had a value."""
        known = ~np.isnan(self.values)
        return np.where(known.any(axis=1), known[:, ::-1].argmax(axis=1), np.iinfo(np.intp).max)


@dataclass
class SeriesLayout:
    """How a table holds its series.

    `aggregate` joins the rows of one series and step. `varying` and `static` name the other
    columns, and `levels` numbers those that hold text. `is_resampled` says that the rows are
    finer than the steps.
    """

    time: str
    target: str
    series: list[str]
    frequency: Frequency
    aggregate: str | None = None
    is_resampled: bool = False
    gaps_are_zero: bool = False
    varying: list[str] = field(default_factory=list)
    static: list[str] = field(default_factory=list)
    levels: dict[str, list[str]] = field(default_factory=dict)

    def panel(self, typed: pd.DataFrame, horizon: int) -> Panel:
        """Rows after the last known target give only the other columns."""
        typed = typed[typed[self.time].notna()]
        series, keys = series_numbers(typed, self.series)
        times, y = typed[self.time].to_numpy(), typed[self.target].to_numpy(dtype=float)
        steps, known = self.frequency.steps(times), ~np.isnan(y)
        first = int(steps.min()) if len(steps) else 0
        origin = int(steps[known].max()) if known.any() else first - 1
        width = origin + 1 - first + horizon
        if len(keys) * width * (1 + len(self.varying)) > MOST_CELLS:
            raise CannotForecast(
                f"{len(keys):,} series of {width:,} steps, with their columns, are more than "
                f"{MOST_CELLS:,} values.",
                f"Check '{self.time}' for a stray date, or use fewer series, columns or years.",
            )
        inside = steps - first < width
        cells = series * width + steps - first
        self._refuse_repeats(typed, cells, known)

        def laid_out(values: Floats, how: str) -> Floats:
            usable = inside & ~np.isnan(values)
            size = len(keys) * width
            counts = np.bincount(cells[usable], minlength=size)
            sums = np.bincount(cells[usable], values[usable], size)
            divisors = np.where(counts, 1 if how == "sum" else counts, np.nan)
            return np.asarray(sums / divisors).reshape(len(keys), width)

        panel = Panel(first, keys, laid_out(y, self.aggregate or "mean")[:, : width - horizon])
        for name in self.varying:
            panel.columns[name] = laid_out(self._numbers(typed[name]), "mean")
        for name in self.static:
            by_series = pd.Series(self._numbers(typed[name])).groupby(series)
            panel.static[name] = by_series.first().to_numpy()
        if known.any():
            self._leave_out_partial_periods(panel, times[known], steps[known] - first)
        return panel

    def with_zeros(self, values: Floats) -> Floats:
        """Where a missing row means none, each series is zero in its gaps."""
        if not self.gaps_are_zero:
            return values
        has_started = np.maximum.accumulate(~np.isnan(values), axis=1)
        return np.where(has_started, np.nan_to_num(values), np.nan)

    def _numbers(self, cells: pd.Series) -> Floats:
        if cells.name not in self.levels:
            return np.asarray(cells.to_numpy(dtype=float))
        # A blank holiday name says that there is no holiday, so it is a level too.
        return np.asarray(pd.Index(self.levels[cells.name]).get_indexer(cells), dtype=float)

    def _refuse_repeats(self, typed: pd.DataFrame, cells: NDArray[Any], known: Any) -> None:
        if self.aggregate:
            return
        repeats = repeated_rows(typed[self.time][known], cells[known], self.frequency)
        if repeats.any():
            row = typed[known][repeats].iloc[0]
            example = ", ".join(f"{name} {row[name]}" for name in [*self.series, self.time])
            raise CannotForecast(
                f"{repeats.sum():,} rows repeat the series and step of another row, such as "
                f"{example}.",
                "Name what tells them apart with --series COL, or join them with --aggregate sum "
                "or --aggregate mean.",
            )

    def _leave_out_partial_periods(self, panel: Panel, times: Any, steps: NDArray[Any]) -> None:
        last = int(steps.max())
        [when] = self.frequency.written(np.array([panel.origin]))
        if last > 2 and self._falls_short(times, steps):
            panel.values = panel.values[:, :-1]
            message = (
                f"The last period, {when}, is not complete, so it is forecast and not learned."
            )
            panel.notes["partial_period"] = message
        elif _drops_at_the_end(panel.values):
            panel.values[:, -1] = np.nan
            panel.notes["partial_period"] = (
                f"The last period, {when}, falls further than any before it, as an unfinished one "
                "would, so it is taken as unknown. If the fall is real, forecast again when the "
                "next period is in."
            )
        if last > 2 and self.is_resampled and self._falls_short(times, steps, 0):
            panel.values[:, 0] = np.nan

    def _falls_short(self, times: Any, steps: NDArray[Any], step: int = -1) -> bool:
        """Whether one step's rows cover clearly less time than the others' do."""
        unit = "number" if self.frequency.unit == "number" else "seconds"
        by_step = pd.Series(in_unit(times, unit)).groupby(steps)
        ends = by_step.max()
        if self.is_resampled:
            covered = (ends - by_step.min()).to_numpy()
            return bool(covered[step] < 0.9 * np.quantile(covered[1:-1], 0.1))
        covered = np.diff(ends)
        return bool(covered[-1] < 0.7 * covered[:-1].min(initial=np.inf) < np.inf)


def _drops_at_the_end(values: Floats) -> bool:
    if values.shape[1] <= FEWEST_STEPS_TO_JUDGE or (values < 0).any():
        return False
    # Only series with both values count, so that one which stops is no fall.
    both = ~np.isnan(values[:, 1:] + values[:, :-1])
    now, before = (np.where(both, part, 0).sum(axis=0) for part in (values[:, 1:], values[:, :-1]))
    ratios = np.divide(now, before, out=np.ones_like(now), where=before > 0)
    is_after_a_spike = before[-1] > 1.2 * np.median(before[-6:-1])
    return bool(ratios[-1] < 0.8 * min(1, ratios[:-1].min()) and not is_after_a_spike)


def series_numbers(typed: pd.DataFrame, columns: list[str]) -> tuple[NDArray[np.intp], list[Key]]:
    """Each row's series, numbered in the order of the keys, and those keys."""
    if not columns:
        return np.zeros(len(typed), dtype=np.intp), [()] * bool(len(typed))
    numbers = typed.groupby(columns, dropna=False).ngroup().to_numpy()
    firsts = typed[columns].iloc[np.unique(numbers, return_index=True)[1]].astype(object)
    return numbers, list(firsts.where(firsts.notna(), None).itertuples(index=False, name=None))


def repeated_rows(times: pd.Series, cells: NDArray[Any], frequency: Frequency) -> NDArray[np.bool_]:
    """Rows whose cell is taken, but for the night hour that the end of daylight saving repeats."""
    repeats = pd.Series(cells).duplicated().to_numpy()
    if (
        repeats.any()
        and frequency.unit == "seconds"
        and frequency.period < DAY * len(frequency.slots)
    ):
        when = pd.DatetimeIndex(times[repeats])
        hours = np.unique(in_unit(when.to_numpy(), "seconds") // HOUR)
        is_at_night = ((when.hour < 4) | (when.hour == 23)).all()
        if (
            is_at_night
            and when.month.isin([3, 4, 9, 10, 11]).all()
            and (np.diff(hours) > 7000).all()
        ):
            return np.zeros(len(cells), dtype=bool)
    return np.asarray(repeats)
