"""Infer the frequency and the seasons of a table's series."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError
from foldwise.core.shell import command
from foldwise.runtime.forecasting.frequency import (
    DAY,
    HOUR,
    MONTH_END,
    WEEK,
    YEAR,
    Frequency,
    in_unit,
    local_times,
)
from foldwise.runtime.moments import SEVERAL_ZONES

MONDAY = 4 * DAY
NAMED = {
    "hour": Frequency("hour", "seconds", HOUR),
    "day": Frequency("day", "seconds", DAY),
    "week": Frequency("week", "seconds", WEEK, MONDAY),
    "month": Frequency("month", "months", 1),
    "quarter": Frequency("quarter", "months", 3),
    "year": Frequency("year", "months", 12),
}
LONGEST_SMOOTHED_SEASON = 700
# Steps that are only numbered may have any of these seasons.
USUAL_SEASONS = (4, 5, 6, 7, 12, 13, 24, 48, 52, 168)


def infer_frequency(name: str, times: Array, series: Array) -> Frequency:
    """The grid on which nearly all the times lie. `series` numbers each row's series."""
    unit = "seconds" if times.dtype.kind == "M" else "number"
    places = pd.DataFrame({"series": series, "place": in_unit(times, unit)}).drop_duplicates()
    places = places.sort_values(["series", "place"])
    gaps = np.diff(places["place"])[np.diff(places["series"]) == 0]
    if len(gaps) < 2:
        raise InputError(
            f"No series has enough different values of '{name}' to forecast from.",
            "Check --time and --series, or bring more history.",
        )
    distinct = np.unique(times)
    if unit == "number":
        return _numbered(name, distinct, _commonest(gaps.round(9)))
    # Daylight saving makes some days an hour longer or shorter.
    gaps = np.where(gaps >= DAY - HOUR, (gaps / DAY).round() * DAY, gaps)
    is_long = gaps >= 5 * 60
    step = _commonest(np.where(is_long, (gaps / 60).round() * 60, gaps.round()))
    if step >= 28 * DAY and not (step % WEEK == 0 and (gaps % step == 0).mean() > 0.9):
        return _monthly(distinct, round(step / YEAR * 12))
    seconds = in_unit(distinct, unit)
    phase = _commonest(seconds.round() % step) if step else 0.0
    misses = np.abs((seconds - phase + step / 2) % (step or 1) - step / 2)
    if not step or (misses <= step / 7).mean() < 0.9 or (gaps <= 3.5 * step).mean() < 0.2:
        raise _irregular(name)
    frequency = Frequency(_named(step), "seconds", step, phase, tolerance=step / 2)
    return _without_closed_times(frequency, distinct)


def in_zone(frequency: Frequency, name: str, times: Array, series: Array, zone: str) -> Frequency:
    """The frequency of times that were written with offsets. Days and longer are local ones."""
    if frequency.unit == "seconds" and frequency.period < DAY * len(frequency.slots):
        return replace(frequency, zone="UTC")
    if zone == SEVERAL_ZONES:
        # Local midnights under daylight saving: the larger offset puts each on its own date.
        minutes = int((DAY / 2 - (in_unit(times, "seconds") + DAY / 2) % DAY).max() // 60)
        zone = f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
    if not any(frequency is named for named in NAMED.values()):
        frequency = infer_frequency(name, local_times(times, zone).astype("M8[D]"), series)
    return replace(frequency, zone=zone)


def _commonest(values: Array) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])


def _irregular(name: str) -> InputError:
    return InputError(
        f"The times in '{name}' are not evenly spaced, so they have no frequency.",
        "Say which periods to forecast and how to fill them, as in "
        f"{command('--frequency', 'day', '--aggregate', 'sum')}.",
    )


def _numbered(name: str, distinct: Array, step: float) -> Frequency:
    if distinct[0] >= 190_001 and distinct[-1] <= 210_053 and (distinct % 100 <= 53).all():
        raise InputError(
            f"'{name}' seems to join a year and a month or week, as in {distinct[-1]:.0f}.",
            f"Write it as dates, or try {command('--type', f'{name}=datetime')}.",
        )
    counted = (distinct - distinct[-1]) / step
    if (np.abs(counted - counted.round()) < 0.1).mean() < 0.9:
        raise InputError(
            f"The numbers in '{name}' are not evenly spaced, so they cannot count steps.",
            "Number the periods 1, 2, 3, or name a date column with --time.",
        )
    return Frequency("step", "number", step, float(distinct[-1]), tolerance=step / 2)


def _monthly(distinct: Array, months: int) -> Frequency:
    when = pd.DatetimeIndex(distinct)
    # The last business day of a month stands for its end.
    is_end = (when.days_in_month - when.day < 4).mean() > 0.9 and when.day.nunique() > 1
    day = MONTH_END if is_end or when.is_month_end.all() else int(_commonest(when.day.to_numpy()))
    name = {1: "month", 3: "quarter", 12: "year"}.get(months, f"{months} months")
    anchor = _commonest(in_unit(distinct, "months") % months)
    return Frequency(name, "months", months, anchor, tolerance=months // 2, day=day)


def _named(step: float) -> str:
    units = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": 60, "second": 1}
    name, size = next((name, size) for name, size in units.items() if step % size == 0)
    return name if step == size else f"{step / size:.0f} {name}s"


def _without_closed_times(frequency: Frequency, distinct: Array) -> Frequency:
    """Leave out the times of the week that never have a row, such as weekends or nights."""
    steps = np.unique(frequency.steps(distinct))
    a_week = WEEK / frequency.period
    if a_week <= 1 or a_week % 1 or np.ptp(steps) < 2.5 * a_week:
        return frequency
    slots = np.unique(steps % a_week)
    if len(slots) == a_week or len(steps) < 0.6 * len(slots) * np.ptp(steps) / a_week:
        return frequency
    name = "business day" if a_week == 7 and len(slots) == 5 else f"open {frequency.name}"
    offsets = (slots - slots[0]) * frequency.period
    anchor = float(frequency.anchor + slots[0] * frequency.period)
    return replace(frequency, name=name, period=WEEK, anchor=anchor, slots=offsets.tolist())


def infer_seasons(frequency: Frequency, values: Array) -> tuple[list[int], int]:
    """The seasons to smooth, longest first, and the steps in a year, or 0.

    `values` are the training steps of a panel; a season needs more than one cycle of them.
    """
    steps = values.shape[1]
    if frequency.unit == "number":
        return _strongest_season(values), 0
    if frequency.unit == "months":
        season = int(12 // frequency.period)
        return [season] * (12 % frequency.period == 0 and 1 < season < steps - 2), 0
    a_week = WEEK / frequency.period * len(frequency.slots)
    open_days = len(np.unique((frequency.anchor + np.array(frequency.slots)) // DAY % 7))
    a_day = a_week / (open_days if len(frequency.slots) > 1 else 7)
    year = round(52 * a_week) if steps > 56 * a_week else 0
    if a_week <= 1:
        return [year] * (year > 1), year
    lengths = (a_week, a_day, HOUR / frequency.period)
    seasons = [
        int(length)
        for length in lengths
        if length % 1 == 0 and 1 < length <= min(LONGEST_SMOOTHED_SEASON, steps / 2)
    ]
    return seasons[:2], year or (round(a_week) if LONGEST_SMOOTHED_SEASON < a_week < steps else 0)


def _strongest_season(values: Array) -> list[int]:
    """The usual season at which the changes from step to step repeat, if they clearly do."""
    changes = np.nan_to_num(np.diff(values[:1000], axis=1))
    changes -= changes.mean(axis=1, keepdims=True)
    changes /= changes.std(axis=1, keepdims=True) + 1e-300
    repeats = {
        season: float((changes[:, season:] * changes[:, :-season]).mean())
        for season in USUAL_SEASONS
        if 2 * season <= changes.shape[1]
    }
    needed = max(0.1, 3 / np.sqrt(changes.size), 0.85 * max(repeats.values(), default=0))
    return [season for season, repeat in repeats.items() if repeat >= needed][:1]
