"""Find how a table holds its series: their keys, their other columns and what their gaps mean."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.core.shell import command
from foldwise.runtime.forecasting.model import stopped_message
from foldwise.runtime.forecasting.panel import Panel, SeriesLayout, series_numbers
from foldwise.runtime.moments import NO_ZONE
from foldwise.steps.data.forecasting.frequency import NAMED, in_zone, infer_frequency
from foldwise.steps.data.series import find_series
from foldwise.steps.problem.problem import Problem

MOST_VARYING, MOST_STATIC = 12, 12
# A row is often written only where something was sold, so few of a series' steps may have one.
SPARSEST = 0.05


def series_layout(
    problem: Problem,
    typed: pd.DataFrame,
    zone: str | None,
    usable: list[str],
    findings: list[Finding],
) -> SeriesLayout:
    """`typed` has the rows with a time, and `usable` the columns that a model may read."""
    assert problem.time is not None
    time, history = problem.time, typed[typed[problem.target].notna()]
    series = list(problem.series)
    if not series and not problem.aggregate:
        barred = {problem.target, *problem.drop, *problem.known_ahead}
        keys = history[[name for name in typed if name not in barred]]
        series = find_series(keys, time) or find_series(keys, time, SPARSEST)
        if series:
            message = f"A series is named by {listed(series)}. To change that, give --series COL."
            findings.append(Finding("series_inferred", "note", message, series))
    numbers, _ = series_numbers(history, series)
    if problem.frequency and history[time].dtype.kind != "M":
        raise InputError(f"--frequency needs dates, and '{time}' has none.", "Leave it out.")
    if problem.frequency:
        frequency = NAMED[problem.frequency]
    else:
        frequency = infer_frequency(time, history[time].to_numpy(), numbers)
    if zone not in (None, NO_ZONE):
        frequency = in_zone(frequency, time, history[time].to_numpy(), numbers, str(zone))
    others = [n for n in usable if n not in (time, *series) and typed[n].dtype.kind != "M"]
    counts = history[others].groupby(numbers).nunique().max()
    static = [n for n in others if counts[n] <= 1 and n not in problem.known_ahead]
    static = [n for n in static if history[n].notna().groupby(numbers).nunique().max() == 1]
    unknown = [n for n in others if n not in (*static, *problem.known_ahead)]
    # The past of a text column says little, and its codes have no order.
    unknown = [name for name in unknown if typed[name].dtype.kind == "f"][:MOST_VARYING]
    if unknown:
        example = command("--known-ahead", unknown[0])
        message = (
            f"{listed(unknown)}: used only as known when a forecast is made. Name a column whose "
            f"future is known, such as a price or a holiday, as in {example}."
        )
        findings.append(Finding("not_known_ahead", "note", message, unknown))
    varying, static = [*problem.known_ahead, *unknown], [*series, *static][:MOST_STATIC]
    # Numbered by first appearance, so that a level keeps its number as the table grows.
    levels = {
        name: list(history.sort_values([time, name])[name].dropna().unique())
        for name in (*varying, *static)
        if typed[name].dtype.kind != "f"
    }
    is_resampled = problem.frequency is not None and history[time].nunique() > 1.5 * len(
        np.unique(frequency.steps(history[time].to_numpy()))
    )
    return SeriesLayout(
        time,
        problem.target,
        series,
        frequency,
        problem.aggregate,
        is_resampled,
        varying=varying,
        static=static,
        levels=levels,
    )


def with_gaps_judged(
    layout: SeriesLayout, panel: Panel, has_blanks: bool, findings: list[Finding]
) -> SeriesLayout:
    """A gap means zero where rows are only written when something happened."""
    values = panel.values
    known = ~np.isnan(values)
    inside = (
        np.maximum.accumulate(known, axis=1) & np.maximum.accumulate(known[:, ::-1], 1)[:, ::-1]
    )
    is_gap = inside & ~known
    if not (gaps := int(is_gap.sum())):
        return layout
    seen = values[known]
    # Sales of nothing would be there, if those of the smallest amount are common.
    gappy = values[is_gap.any(axis=1)]
    is_cut_at_zero = seen.min() > 0 and (gappy <= 2 * seen.min()).sum() > 0.2 * gaps
    is_count = not (seen % 1).any() and seen.min() == 1
    are_zero = layout.aggregate == "sum" and layout.is_resampled
    are_zero = not has_blanks and (are_zero or bool(is_count and is_cut_at_zero))
    what = f"{gaps:,} of {inside.sum():,} steps have no value of '{layout.target}'"
    if are_zero:
        how = "are taken as zero, as the table has rows only where something happened"
        fix = "If they are unknown, add their rows with a blank target."
    else:
        how, fix = "are taken as unknown", "If they mean none, add their rows with a 0."
    findings.append(Finding("series_gaps", "note", f"{what}, and {how}. {fix}", [layout.target]))
    return replace(layout, gaps_are_zero=are_zero)


def series_findings(panel: Panel, longest_silence: int) -> list[Finding]:
    """Partial periods, and series that start late, stop early or are mostly zero."""
    findings = [Finding(code, "warning", message) for code, message in panel.notes.items()]
    values = panel.values
    known = ~np.isnan(values)
    if stopped := [panel.keys[at] for at in np.flatnonzero(panel.silent_steps() > longest_silence)]:
        findings.append(Finding("stopped_series", "warning", stopped_message(stopped)))
    if late := int((known.argmax(axis=1) > max(2, values.shape[1] / 10)).sum()):
        message = (
            f"{late:,} series start late. Their earlier steps count as unknown, not as zero, and "
            "they lean more on what the other series show."
        )
        findings.append(Finding("late_series", "note", message))
    if sparse := int(mostly_zero(panel).sum()):
        message = (
            f"{sparse:,} series are mostly zero. Under MAE the best forecast of such a series is "
            "zero, so where most are, the default metric is RMSE, which keeps totals right."
        )
        findings.append(Finding("intermittent_series", "note", message))
    return findings


def mostly_zero(panel: Panel) -> np.ndarray:
    return np.asarray((panel.values == 0).sum(axis=1) > (~np.isnan(panel.values)).sum(axis=1) / 2)
