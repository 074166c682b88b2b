"""From the typed table of a forecasting problem to its training rows, folds and hold-out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.core.metrics import metric_named
from foldwise.core.rows import Rows, Target
from foldwise.core.training import Training
from foldwise.reading import TypedTable
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.forecasting.lags import Lags
from foldwise.runtime.forecasting.panel import CannotForecast
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.data.exclusion import usable_columns
from foldwise.steps.data.forecasting.frequency import infer_seasons
from foldwise.steps.data.forecasting.history import History
from foldwise.steps.data.forecasting.rows import first_held_out, forecast_rows
from foldwise.steps.data.forecasting.series import (
    mostly_zero,
    series_findings,
    series_layout,
    with_gaps_judged,
)
from foldwise.steps.data.sides import fingerprint_of
from foldwise.steps.data.splitters.rolling_origin import (
    ORIGIN,
    SERIES,
    WHEN,
    RollingOriginSplitter,
)
from foldwise.steps.data.splitters.time import TimeSplitter
from foldwise.steps.data.target import infer_target
from foldwise.steps.problem.problem import Problem
from foldwise.steps.problem.requirements import requirements_of


def forecast_dataset(problem: Problem, table: TypedTable, chosen: Array) -> Dataset:
    """`problem` names columns as `table` does, and `chosen` masks the rows of `--where`."""
    assert problem.time is not None and problem.horizon is not None
    # A key such as a product code looks like an identifier.
    keys = problem.series or [name for name, spec in table.columns.items() if spec.otherwise]
    named = [problem.time, problem.target, *problem.known_ahead, *problem.constraints]
    usable, excluded, _ = usable_columns(
        table.keeping(named), {problem.target: "target"}, problem.drop, problem.keep, chosen
    )
    table = table.keeping([*named, *keys, *problem.keep])
    target, _ = infer_target(table, problem.target, "regression", None, chosen)
    target = replace(target, reason=f"it is forecast {problem.horizon:,} steps ahead")
    requirements_of(problem, target.task)
    findings: list[Finding] = []
    by_time = TimeSplitter(problem.time)
    typed = table.typed.iloc[by_time.arrange(table.typed, np.flatnonzero(chosen), findings)]
    history, cut = _history(problem, table, typed, usable, findings)

    panel, lags = history.panel, history.lags
    splitter = RollingOriginSplitter(problem.time, problem.horizon, cut, bool(lags.seasons))
    lagged, y = forecast_rows(panel, lags, cut, problem.seed)
    features = [name for name in lagged if name not in (SERIES, ORIGIN, WHEN)]
    scale = _naive_errors(panel.values[:, :cut], lags.season)[lagged[SERIES]]
    rows = Rows(lagged, y, splitter.units(lagged, features, y, findings), np.ones(len(y)), scale)
    rows = rows.take(splitter.arrange(lagged, np.arange(len(y)), findings))
    sides = splitter.holdout(rows, target, findings)
    rows, holdout = rows.take(sides.fit), rows.take(sides.score)
    usual = "rmse" if mostly_zero(panel).mean() > 0.5 else "mae"
    training = Training(
        problem.model_options,
        splitter,
        target,
        metric_named(problem.metric or usual, target.task),
        {name: ColumnSpec(name, "number") for name in features},
        features,
        rows,
        splitter.folds(rows, target, problem.folds, problem.seed),
    )
    used = [spec.name for spec in history.columns]
    excluded |= dict.fromkeys(usable, "its past says little, and it is not known ahead")
    dataset = Dataset(
        problem=problem.model_copy(update={"series": tuple(history.series.series)}),
        training=training,
        holdout=holdout,
        split_choice=None,
        other_use=None,
        excluded={name: reason for name, reason in excluded.items() if name not in used},
        findings=[*table.findings_for(set(used), problem.keep), *findings],
        layout=table.layout,
        rows_read=len(table.typed),
        fingerprint=table.fingerprint,
        holdout_fingerprint=_fingerprint(holdout, target),
        constrained=table.typed.loc[chosen, list(problem.constraints)],
        checked=table.at(chosen) if problem.suite else None,
        rule=None,
    )
    before_lags = _before_lags(dataset, table, typed, history, cut)
    return replace(dataset, history=history, before_lags=before_lags)


def _history(
    problem: Problem,
    table: TypedTable,
    typed: pd.DataFrame,
    usable: list[str],
    findings: list[Finding],
) -> tuple[History, int]:
    """The series on their grid, and the first step that is held out."""
    assert problem.time is not None and problem.horizon is not None
    if dates := [name for name in problem.known_ahead if typed[name].dtype.kind == "M"]:
        raise InputError(
            f"--known-ahead takes numbers and labels, and {listed(dates)} holds dates.",
            "Leave it out: the calendar of --time is used already.",
        )
    layout = series_layout(problem, typed, table.columns[problem.time].zone, usable, findings)
    try:
        panel = layout.panel(typed, problem.horizon)
    except CannotForecast as error:
        raise InputError(error.problem, error.hint) from None
    times, is_blank = typed[layout.time], typed[layout.target].isna()
    has_blanks = bool((is_blank & (times < times[~is_blank].max())).any())
    layout = with_gaps_judged(layout, panel, has_blanks, findings)
    panel.values = layout.with_zeros(panel.values)
    steps = panel.values.shape[1]
    # The season bears on the cut, and only what lies before the cut may choose the season.
    seasons, _ = infer_seasons(layout.frequency, panel.values[:, : steps * 2 // 3 + 1])
    cut = first_held_out(steps, problem.horizon, max(seasons, default=1))
    seasons, year = infer_seasons(layout.frequency, panel.values[:, :cut])
    lags = Lags(layout.frequency, problem.horizon, seasons, year, list(problem.known_ahead))
    findings += series_findings(panel, lags.longest_silence)
    cycles = listed(dict.fromkeys([*seasons, *filter(None, [year])])) or "none"
    message = (
        f"{len(panel.keys):,} series of up to {steps:,} steps, each one {layout.frequency.name}. "
        f"Seasons, in steps: {cycles}."
    )
    findings.append(Finding("frequency", "note", message, [layout.time]))
    read = [layout.time, *layout.series, layout.target, *layout.varying, *layout.static]
    columns = [table.columns[name] for name in dict.fromkeys(read)]
    return History(columns, layout, lags, panel), cut


def _before_lags(
    dataset: Dataset, table: TypedTable, typed: pd.DataFrame, history: History, cut: int
) -> Dataset:
    """Only a column that is known ahead could leak, so those alone are its features."""
    layout = history.series
    typed = typed[typed[layout.target].notna()]
    units, y = pd.util.hash_array(np.arange(len(typed))), typed[layout.target].to_numpy()
    rows = Rows(typed.drop(columns=layout.target), y, units, np.ones(len(y)))
    is_early = layout.frequency.steps(typed[layout.time].to_numpy()) < history.panel.first + cut
    training = replace(
        dataset.training,
        splitter=TimeSplitter(layout.time),
        columns=table.columns,
        features=history.lags.known_ahead,
        rows=rows.take(np.flatnonzero(is_early)),
        folds=[],
    )
    return replace(dataset, training=training, holdout=rows.take(np.flatnonzero(~is_early)))


def _naive_errors(values: Array, season: int) -> Array:
    """Each series' mean absolute change over a season, which MASE divides by."""
    changes = pd.DataFrame(np.abs(values[:, season:] - values[:, :-season]))
    return np.asarray(changes.mean(axis=1).fillna(0))


def _fingerprint(holdout: Rows, target: Target) -> str:
    return fingerprint_of(replace(holdout, table=holdout.table[[SERIES, ORIGIN, WHEN]]), target)
