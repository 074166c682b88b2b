"""Later rows: every split trains on the past and scores what follows it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError
from foldwise.core.findings import Finding
from foldwise.core.rows import Fold, Rows, Target
from foldwise.core.shell import command
from foldwise.core.splitter import FEWEST_ROWS, HOLDOUT_SHARE, RowKeys, Split, TooFewRows
from foldwise.steps.data.hashing import row_hashes
from foldwise.steps.data.history import History
from foldwise.steps.data.splitters.random import constant_rival
from foldwise.steps.data.units import find_units

FEWEST_BLOCKS = 12


@dataclass(frozen=True)
class TimeSplitter:
    """With a `group`, the earlier rows of a scored group are not trained on."""

    time: str
    group: str | None = None
    reason: str = "--time is given."
    ordered = True

    @property
    def split(self) -> Split:
        by = (self.time, self.group) if self.group else (self.time,)
        holdout = f"the newest rows by {self.time}"
        return Split("time", by, self.reason, holdout, "later rows", "blocks of time")

    @property
    def row_keys(self) -> RowKeys:
        return RowKeys(self.group, self.time)

    def arrange(self, typed: pd.DataFrame, positions: Array, findings: list[Finding]) -> Array:
        times = typed[self.time].iloc[positions]
        if times.dtype.kind not in "fM":
            raise InputError(
                f"--time '{self.time}' holds neither dates nor numbers, so it cannot order the "
                "rows.",
                "Name a date column, or say how to read it: "
                f"{command('--type', f'{self.time}=datetime')}.",
            )
        if blank := int(times.isna().sum()):
            message = f"{blank:,} rows are left out: with no '{self.time}' they cannot be ordered."
            findings.append(Finding("blank_time", "warning", message, [self.time]))
        order: Array = times.to_numpy().argsort(kind="stable")
        return positions.take(order[: len(positions) - blank])

    def units(
        self, typed: pd.DataFrame, features: list[str], y: Array, findings: list[Finding]
    ) -> Array:
        # An id names the same thing at different times, which is no leak.
        features = list(dict.fromkeys([*features, self.time]))
        ties = [row_hashes(typed, [self.group])] if self.group else []
        return find_units(typed, features, ties, y, findings)

    def holdout(self, rows: Rows, target: Target, findings: list[Finding]) -> Fold:
        start = self._cut(rows, 1 - HOLDOUT_SHARE)
        fold = _scored_after_its_past(rows, start, len(rows))
        if len(fold.fit) < FEWEST_ROWS / 2 or not len(fold.score):
            raise self._no_past()
        if purged := start - len(fold.fit):
            message = f"{purged:,} earlier rows of groups in the hold-out are not trained on."
            findings.append(Finding("groups_span_holdout", "warning", message))
        return fold

    def folds(self, rows: Rows, target: Target, count: int, seed: int) -> list[Fold]:
        """Blocks of the newer two thirds, each scored by a fit on its past, newest first."""
        starts = sorted({self._cut(rows, share) for share in np.linspace(1 / 3, 1, count + 1)[:-1]})
        spans = reversed(list(zip(starts, [*starts[1:], len(rows)], strict=True)))
        folds = [_scored_after_its_past(rows, start, end) for start, end in spans]
        folds = [fold for fold in folds if len(fold.fit) > 1 and len(fold.score)]
        if len(folds) < 2:
            raise self._no_past()
        return folds

    def blocks(self, rows: Rows) -> Array:
        """Runs of consecutive times. Rows of one time share its luck, unless times are few."""
        steps = pd.factorize(rows.table[self.time])[0]
        if steps.max() + 1 < FEWEST_BLOCKS:
            steps = np.arange(len(rows))
        count = steps.max() + 1
        return np.asarray(steps // max(1, min(round(count**0.5), count // FEWEST_BLOCKS)))

    def rivals(self, rows: Rows, target: Target, holdout: Rows) -> dict[str, Array]:
        history = History(rows, target, self.time)
        return constant_rival(rows, target, len(holdout)) | history.rivals(holdout.table)

    def _cut(self, rows: Rows, share: float) -> int:
        """The position nearest to `share` of the rows at which the time changes."""
        times = rows.table[self.time].to_numpy()
        changes = np.append(np.flatnonzero(times[1:] != times[:-1]) + 1, len(times))
        inner = changes[:-1] if len(changes) > 1 else changes
        return int(inner[np.abs(inner - share * len(times)).argmin()])

    def _no_past(self) -> InputError:
        if self.group:
            return InputError(
                f"The groups of '{self.group}' span the whole time, so no past is free of them.",
                "Keep --time to predict the future of known groups, or --group to predict new "
                "groups.",
            )
        return TooFewRows(
            f"'{self.time}' has too few distinct times to train on the past and score the future.",
            "Bring at least four periods, or use --group in place of --time.",
        )


def _scored_after_its_past(rows: Rows, start: int, end: int) -> Fold:
    """Score `start:end`, and fit the rows before it whose unit does not reach into it."""
    past = np.flatnonzero(~pd.Series(rows.units[:start]).isin(rows.units[start:end]))
    return Fold(past, np.arange(start, end))
