"""A regular grid of times, on which each step has a whole number."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

HOUR, DAY, WEEK = 3600.0, 86400.0, 604800.0
YEAR = 365.25 * DAY
MONTH_END = 31


@dataclass
class Frequency:
    """Cycles of length `period` start at `anchor`, and each has a step at every one of `slots`.

    `unit` is "seconds" (since 1970), "months" or "number". Business days are a week with five
    slots. A time belongs to the last step that is at most `tolerance` later. Monthly steps fall on
    `day` of their month. Times that are held in UTC have a `zone`, by whose clock they are
    counted.
    """

    name: str
    unit: str
    period: float
    anchor: float = 0.0
    slots: list[float] = field(default_factory=lambda: [0.0])
    tolerance: float = 0.0
    day: int = 1
    zone: str | None = None

    def steps(self, times: NDArray[Any]) -> NDArray[np.int64]:
        places = in_unit(local_times(times, self.zone), self.unit) - self.anchor + self.tolerance
        cycles, rest = np.divmod(places, self.period)
        slots = np.searchsorted(self.slots, rest, "right") - 1
        return np.asarray(cycles * len(self.slots) + slots, dtype=np.int64)

    def times(self, steps: NDArray[Any]) -> NDArray[Any]:
        cycles, slots = np.divmod(steps, len(self.slots))
        places = self.anchor + cycles * self.period + np.array(self.slots)[slots]
        if self.unit == "number":
            return np.asarray(places.round(9))
        if self.unit == "seconds":
            return np.asarray(places.round().astype(np.int64).astype("M8[s]").astype("M8[us]"))
        first, following = (
            (places.astype(np.int64) + ahead).astype("M8[M]").astype("M8[D]").astype(np.int64)
            for ahead in (0, 1)
        )
        days = np.minimum(first + self.day, following) - 1
        return np.asarray(days.astype("M8[D]").astype("M8[us]"))

    def written(self, steps: NDArray[Any]) -> NDArray[Any]:
        """The steps' times in ISO form, as dates where they all fall at midnight."""
        times = self.times(steps)
        places = np.array([self.anchor, self.period, *self.slots])
        if self.unit == "number":
            return times if (places % 1).any() else times.astype(np.int64)
        has_clock = self.unit == "seconds" and (places % DAY).any()
        return np.datetime_as_string(
            times, "s" if has_clock else "D", "UTC" if has_clock and self.zone else "naive"
        )

    def calendar(self, steps: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """The parts of the steps' dates that vary at this frequency."""
        if self.unit == "number":
            return {}
        when = pd.DatetimeIndex(self.times(steps))
        if self.unit == "months":
            return {"month of the year": when.month.to_numpy()} if self.period < 12 else {}
        parts = {"day of the year": when.day_of_year, "day of the month": when.day}
        length = self.period / len(self.slots)
        if length < WEEK:
            parts["weekday"] = when.day_of_week
        if length < DAY:
            parts["time of day"] = when.hour + when.minute / 60
        return {name: part.to_numpy() for name, part in parts.items()}


def local_times(times: NDArray[Any], zone: str | None) -> NDArray[Any]:
    if zone is None:
        return times
    return np.asarray(pd.DatetimeIndex(times, tz="UTC").tz_convert(zone).tz_localize(None))


def in_unit(times: NDArray[Any], unit: str) -> NDArray[np.float64]:
    if unit == "number":
        return times.astype(float)
    if unit == "months":
        return np.asarray(times.astype("M8[M]").astype(float))
    return np.asarray(times.astype("M8[ms]").astype(float) / 1000)
