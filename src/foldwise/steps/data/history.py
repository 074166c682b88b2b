"""What a sensible person would predict for later rows from the past of each series alone."""

from functools import cached_property

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.rows import Rows, Target
from foldwise.steps.data.hashing import row_hashes
from foldwise.steps.data.series import find_series, is_named_like_entity

RECENT_SHARE, FEWEST_RECENT = 0.25, 3
FEWEST_ENTITIES, MOST_CANDIDATES = 20, 10
SEASON_DAYS = (1, 7, 364)
# The usual lengths of a season, for times that are plain numbers.
SEASON_STEPS = (4, 7, 12, 24, 52)


class History:
    """The targets of rows in time order, by series. A series with no past gets the recent mean."""

    def __init__(self, rows: Rows, target: Target, time: str) -> None:
        self.rows, self.time, self.classes = rows, time, len(target.classes)

    def rivals(self, later: pd.DataFrame) -> dict[str, Array]:
        """Predictions for the `later` rows that use only what was known when the past ended."""
        keys = row_hashes(later, self._series_in(later))
        series = row_hashes(self.rows.table, self._series_in(later))
        if self.classes:
            shares = np.broadcast_to(self._recent_shares, (len(later), self.classes))
            last = self._last(series).reindex(keys).to_numpy()
            return {"recent shares": shares, "last label": self._as_probabilities(last, series)}
        overall = self._recent_means(np.zeros(len(series), dtype=int)).iloc[0]
        last = self._last(series).reindex(keys).fillna(overall).to_numpy()
        rivals = {"last value": last}
        if (phases := self._phases(series, later)) is not None:
            seasonal = self._last(series + phases[0]).reindex(keys + phases[1]).to_numpy()
            rivals["last season"] = np.where(np.isnan(seasonal), last, seasonal)
        means = self._recent_means(series).reindex(keys).fillna(overall)
        return rivals | {"recent mean": means.to_numpy()}

    def previous_step(self, later: Rows) -> Array:
        """Each later row's own previous value, which is known only one step ahead."""
        names = self._series_in(later.table)
        series = np.concatenate([row_hashes(side.table, names) for side in (self.rows, later)])
        times = np.concatenate([side.table[self.time].to_numpy() for side in (self.rows, later)])
        before = _previous(series, times, np.concatenate([self.rows.y, later.y]))[len(self.rows) :]
        if self.classes:
            return self._as_probabilities(before, series[: len(self.rows)])
        return np.where(np.isnan(before), self.rows.y.mean(), before)

    def _series_in(self, later: pd.DataFrame) -> list[str]:
        return [name for name in self._series if name in later]

    @cached_property
    def _series(self) -> list[str]:
        """The columns that identify a row with its time, or else the best of recurring entities."""
        table = self.rows.table
        if found := find_series(table, self.time):
            return found
        named = [n for n in table if table[n].dtype.kind == "O" or is_named_like_entity(n)]
        entities = [[n] for n in named if FEWEST_ENTITIES <= table[n].nunique() <= len(table) / 2]
        if not entities:
            return []
        candidates = [[], *entities[:MOST_CANDIDATES]]
        return min(candidates, key=lambda names: self._error(row_hashes(table, names)))

    @cached_property
    def _times(self) -> Array:
        return np.asarray(self.rows.table[self.time])

    def _error(self, keys: Array) -> float:
        """How far each target is from the one before it under the same key."""
        before, y = _previous(keys, self._times, self.rows.y), self.rows.y
        known = ~np.isnan(before)
        errors = (before != y) if self.classes else np.abs(before - y)
        return float(errors[known].mean()) if known.mean() > 0.1 else np.inf

    def _last(self, keys: Array) -> pd.Series:
        """Each key's last label, or its mean at its last time."""
        y = pd.Series(self.rows.y)
        if self.classes:
            return y.groupby(keys).last()
        newest = pd.Series(self._times).groupby(keys).transform("max").to_numpy()
        return self._means(keys, self._times == newest)

    def _recent_means(self, keys: Array) -> pd.Series:
        rows = pd.Series(keys).groupby(keys)
        wanted = np.maximum(RECENT_SHARE * rows.transform("size"), FEWEST_RECENT)
        return self._means(keys, (rows.cumcount(ascending=False) < wanted).to_numpy())

    def _means(self, keys: Array, chosen: Array) -> pd.Series:
        weight = self.rows.weight[chosen]
        sums = pd.DataFrame({"y": self.rows.y[chosen] * weight, "weight": weight})
        sums = sums.groupby(keys[chosen]).sum()
        return sums["y"] / sums["weight"]

    @cached_property
    def _recent_shares(self) -> Array:
        start = int((1 - RECENT_SHARE) * len(self.rows))
        y, weight = self.rows.y[start:], self.rows.weight[start:]
        counts = np.maximum(np.bincount(y, weight, self.classes), 0.5 * weight.min())
        return np.asarray(counts / counts.sum())

    def _as_probabilities(self, labels: Array, series: Array) -> Array:
        """Trust each label as far as labels have persisted, and give the rest the recent shares."""
        shares = self._recent_shares
        changed = min(self._error(series), 1.0)
        trust = np.clip(1 - changed / (1 - shares @ shares), 0, 1 - 1 / len(series))
        is_label = labels[:, None] == np.arange(self.classes)
        return np.where(np.isnan(labels)[:, None], shares, trust * is_label + (1 - trust) * shares)

    def _phases(self, series: Array, later: pd.DataFrame) -> tuple[Array, Array] | None:
        """The place of past and later rows in the season that the past repeats best."""
        distinct = np.unique(self._times)
        if len(distinct) < 3:
            return None
        gaps = np.diff(distinct)
        # Months differ in length, so the step is the mean of the usual gaps.
        step = gaps[gaps < 1.5 * np.median(gaps)].mean()
        past, future = (
            np.round((times - distinct[0]) / step).astype(np.int64)
            for times in (self._times, later[self.time].to_numpy())
        )
        lengths = list(SEASON_STEPS)
        if distinct.dtype.kind == "M":
            lengths = [round(np.timedelta64(days, "D") / step) for days in SEASON_DAYS]
        lengths = [length for length in lengths if 1 < length <= past[-1]]
        if not lengths:
            return None
        # An error over all the later steps counts, so a season is judged at that distance.
        ahead = max(1, int(future.max() - past[-1]) // 2)
        best = min(lengths, key=lambda n: self._lag_error(series, past, n * -(-ahead // n)))
        return (past % best).astype(np.uint64), (future % best).astype(np.uint64)

    def _lag_error(self, series: Array, steps: Array, lag: int) -> float:
        keys = series + steps.astype(np.uint64)
        earlier = pd.Series(self.rows.y).groupby(keys).mean().reindex(keys - np.uint64(lag))
        errors = np.abs(earlier.to_numpy() - self.rows.y)
        return np.inf if np.isnan(errors).all() else float(np.nanmean(errors))


def _previous(keys: Array, times: Array, y: Array) -> Array:
    """Each row's last target under its key at an earlier time; NaN where there is none."""
    rows = pd.DataFrame({"key": keys, "time": times, "y": y.astype(float)})
    rows["y"] = rows.groupby("key", sort=False)["y"].shift()
    first = rows.groupby(["key", "time"], sort=False)["y"].transform("first", skipna=False)
    return np.asarray(first)
