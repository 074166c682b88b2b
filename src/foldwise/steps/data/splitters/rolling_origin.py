"""Forecasts from later origins, each made only from what was known at its origin."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding
from foldwise.core.rows import Fold, Rows, Target
from foldwise.core.splitter import RowKeys, Split, TooFewRows
from foldwise.runtime.forecasting.lags import BASE, LAST, RECENT, SEASONAL, SPREAD, STEP
from foldwise.steps.data.hashing import scrambled

# Columns that place a row, and are not features. `ORIGIN` counts steps from the table's start.
SERIES, ORIGIN, WHEN = "series number", "origin", "forecast time"
SHARE_FOR_FOLDS = 0.4
FEWEST_BLOCKS = 8


@dataclass(frozen=True)
class RollingOriginSplitter:
    """Rows forecast one step of one series from one origin. Step `cut` is the first held out."""

    time: str
    horizon: int
    cut: int
    has_season: bool
    ordered = True

    @property
    def split(self) -> Split:
        return Split(
            "time",
            (self.time,),
            "--horizon is given.",
            f"forecasts of the newest steps by {self.time}, from several origins",
            f"forecasts up to {self.horizon} steps ahead" if self.horizon > 1 else "the next step",
            "blocks of time",
        )

    @property
    def row_keys(self) -> RowKeys:
        return RowKeys(time=WHEN)

    def arrange(self, typed: pd.DataFrame, positions: Array, findings: list[Finding]) -> Array:
        return np.asarray(positions[_steps(typed)[positions].argsort(kind="stable")])

    def units(
        self, typed: pd.DataFrame, features: list[str], y: Array, findings: list[Finding]
    ) -> Array:
        """All forecasts of one value are one unit."""
        return scrambled(typed[SERIES].to_numpy() * 2**32 + _steps(typed))

    def holdout(self, rows: Rows, target: Target, findings: list[Finding]) -> Fold:
        return _cut_at(rows.table, self.cut, np.inf)

    def folds(self, rows: Rows, target: Target, count: int, seed: int) -> list[Fold]:
        """Blocks of the newer origins, each scored by a fit on what was known before it."""
        origins = rows.table[ORIGIN].to_numpy()
        first = np.quantile(np.unique(origins), 1 - SHARE_FOR_FOLDS)
        # The last origins have only their first steps before the cut, so they join the last block.
        last = max(self.cut - self.horizon / 2, first + 2)
        starts = np.unique(np.linspace(first, last, count + 1)[:-1].round()) + 1
        spans = zip(starts, [*starts[1:], np.inf], strict=True)
        folds = [_cut_at(rows.table, start, end) for start, end in spans]
        folds = [fold for fold in reversed(folds) if len(fold.fit) > 1 and len(fold.score)]
        if len(folds) < 2:
            raise TooFewRows(
                f"The series are too short to try forecasts of {self.horizon} steps on.",
                "Bring more history, or lower --horizon.",
            )
        return folds

    def blocks(self, rows: Rows) -> Array:
        """Errors are alike for a horizon of steps, and across series on the same dates."""
        steps = _steps(rows.table)
        steps = steps - steps.min()
        span, series = steps.max() + 1, rows.table[SERIES].to_numpy()
        length = max(self.horizon, round(span**0.5))
        # Where time gives too few blocks, series count apart; failing that, blocks shrink.
        apart = 1 if span // length >= FEWEST_BLOCKS else min(len(np.unique(series)), 24)
        count = max(span // length, -(-FEWEST_BLOCKS // apart))
        place = np.unique(series, return_inverse=True)[1] % apart
        return np.asarray(steps * count // span * apart + place, dtype=np.int64)

    def rivals(self, rows: Rows, target: Target, holdout: Rows) -> dict[str, Array]:
        table = holdout.table
        names = (RECENT, LAST, SEASONAL) if self.has_season else (RECENT, LAST)
        return {"mean": np.full(len(table), rows.y.mean())} | {
            name: (table[BASE] + table[SPREAD] * table[name]).to_numpy() for name in names
        }


def _steps(table: pd.DataFrame) -> Array:
    return np.asarray((table[ORIGIN] + table[STEP]).to_numpy())


def _cut_at(table: pd.DataFrame, start: float, end: float) -> Fold:
    """Fit the values before step `start`, and score the forecasts that begin in `start:end`."""
    begins = table[ORIGIN].to_numpy() + 1
    scored = (begins >= start) & (begins < end)
    return Fold(np.flatnonzero(_steps(table) < start), np.flatnonzero(scored))
