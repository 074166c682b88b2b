"""Points in time with their offsets, and the bare numbers that stand for them."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.runtime.cell_text import UnclearCells

SECOND = 1_000_000
# The day that spreadsheets count from, in days since 1970.
SPREADSHEET_EPOCH = -25_569
NO_TIME = np.datetime64("NaT", "us")
# The zone of a column whose times have no offset, and of one whose times have different offsets.
NO_ZONE, SEVERAL_ZONES = "none", "several"
# New dates are plausible from this many years before the training dates to this many after.
YEARS_BEFORE, YEARS_AFTER = 5, 20
AS_ISO = "Write the dates as YYYY-MM-DD."
Times = NDArray[np.datetime64]
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Moments:
    """`times` are in UTC where `offsets`, in minutes, is a number, and as written where it is NaN.

    `is_unix` marks Unix times, which are in UTC but tell nothing of their writer's zone.
    """

    times: Times
    offsets: Floats
    is_unix: NDArray[np.bool_] | np.bool_ = np.False_

    def filled_from(self, other: Moments) -> Moments:
        blank = np.isnat(self.times)
        return Moments(
            np.where(blank, other.times, self.times),
            np.where(blank, other.offsets, self.offsets),
            np.where(blank, other.is_unix, self.is_unix),
        )

    @property
    def is_local(self) -> NDArray[np.bool_]:
        return np.asarray(np.isnan(self.offsets) & ~np.isnat(self.times) & ~self.is_unix)

    def zone(self) -> str | None:
        """The times' one offset, NO_ZONE or SEVERAL_ZONES; None if they do not tell."""
        offsets = np.unique(self.offsets[~np.isnan(self.offsets)])
        if len(offsets) == 1:
            hours, minutes = divmod(abs(int(offsets[0])), 60)
            return f"{'-' if offsets[0] < 0 else '+'}{hours:02}:{minutes:02}"
        if self.is_local.any():
            return None if len(offsets) else NO_ZONE
        return SEVERAL_ZONES if len(offsets) else None

    def in_utc(self, zone: str | None) -> Times:
        """The times, with those that have no offset taken as local to `zone`."""
        if zone in (None, NO_ZONE, SEVERAL_ZONES) or not (local := self.is_local).any():
            return self.times
        # An hour that the clocks repeat is taken as its first passing.
        zoned = pd.DatetimeIndex(self.times[local]).tz_localize(
            zone, ambiguous=np.ones(local.sum(), bool), nonexistent="shift_forward"
        )
        times = self.times.copy()
        times[local] = zoned.tz_convert(None).to_numpy()
        return times


def counted_moments(numbers: Floats, years: list[float] | None) -> Moments:
    """Bare numbers: a spreadsheet's serials, digits such as 20210304, or Unix times."""
    size = np.abs(np.where(np.isfinite(numbers), numbers, np.nan))
    serials = np.where((numbers >= 1e4) & (numbers < 1e5), numbers + SPREADSHEET_EPOCH, np.nan)
    stamps = read_stamps(numbers)
    # From 10 digits up, the count of digits tells the unit of a Unix time.
    unit = np.select([size < 1e10, size < 1e14, size < 1e17], [SECOND, 1e3, 1], 1e-3)
    readings = {
        "serial": _times(np.round(serials * 86_400) * SECOND),
        "stamp": np.where((size < 1e8) | (size >= 1e13), stamps, NO_TIME),
        "unix": _times(np.where(size >= 1e8, np.round(numbers * unit), np.nan)),
    }
    if years:
        # Around 1970, milliseconds have as few digits as the other counts.
        around = (size < 1e14) & (numbers % 1000 == 0) & ((size >= 1e5) | (size == 0))
        rivals = readings | {"stamp": stamps, "ms": _times(np.where(around, numbers * 1e3, np.nan))}
        if best := _likeliest_count(rivals, years, numbers):
            readings = {best: rivals[best]} | {k: v for k, v in readings.items() if k != best}
    no_offsets = np.full(len(numbers), np.nan)
    moments = [Moments(t, no_offsets, np.bool_(k in ("unix", "ms"))) for k, t in readings.items()]
    return reduce(Moments.filled_from, moments)


def _likeliest_count(readings: dict[str, Times], years: list[float], numbers: Floats) -> str | None:
    """The reading that puts most cells among the known years, and then most at midnight."""
    scores = {}
    for name, times in readings.items():
        year = times.astype("datetime64[Y]").astype(np.int64) + 1970
        fits = (
            ~np.isnat(times) & (year >= years[0] - YEARS_BEFORE) & (year <= years[1] + YEARS_AFTER)
        )
        midnights = fits & (times.astype("datetime64[D]") == times)
        # Few Unix times happen to spell a valid date, so that reading wins a tie.
        scores[name] = (fits.sum(), name == "stamp", midnights.sum())
    best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    differ = readings[best].view(np.int64) != readings[second].view(np.int64)
    if scores[best][0] and scores[best] == scores[second] and differ.any():
        at = differ.argmax()
        days = " or ".join(str(readings[name][at])[:10] for name in (best, second))
        raise UnclearCells(f"the number {numbers[at]:.0f} may stand for {days}", AS_ISO)
    return best if scores[best][0] else None


def read_stamps(numbers: Floats) -> Times:
    """Whole numbers that spell a year and then any of month, day, hour, minute and second."""
    whole = np.where((numbers >= 1000) & (numbers < 1e14) & (numbers % 1 == 0), numbers, 1)
    digits = np.floor(np.log10(whole)).astype(np.int64) + 1
    full = whole.astype(np.int64) * 10 ** (14 - digits)
    month, day, hour, minute, second = (full // 10**power % 100 for power in (8, 6, 4, 2, 0))
    month, day = month + (digits == 4), day + (digits <= 6)
    months = ((full // 10**10 - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    valid = (digits % 2 == 0) & (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
    valid &= (hour < 24) & (minute < 60) & (second < 60)
    within = (((hour * 60 + minute) * 60 + second) * SECOND).astype("timedelta64[us]")
    return np.where(valid, days + within, NO_TIME)


def _times(microseconds: Floats) -> Times:
    known = np.abs(microseconds) < 2e17
    counts = np.where(known, microseconds, 0).astype(np.int64)
    return np.where(known, counts.view("datetime64[us]"), NO_TIME)
