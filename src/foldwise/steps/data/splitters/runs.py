"""Repeated measurements with no id: a counter, such as the visit, starts again for each entity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.splitter import RowKeys, Split
from foldwise.steps.data.hashing import row_hashes
from foldwise.steps.data.numbers import as_numbers
from foldwise.steps.data.splitters.group import GroupSplitter
from foldwise.steps.data.units import least_in_each


@dataclass(frozen=True)
class RunsSplitter(GroupSplitter):
    """`by` holds the counter."""

    @property
    def split(self) -> Split:
        runs = f"runs of '{self.by[0]}'"
        holdout = f"a fifth of the {runs}, with all their rows"
        return Split("group", (), self.reason, holdout, f"new {runs}", "groups")

    @property
    def row_keys(self) -> RowKeys:
        return RowKeys(unit=self.id)

    def groups(self, typed: pd.DataFrame, features: list[str]) -> Array:
        runs = runs_of(as_numbers(typed[self.by[0]]))
        return least_in_each(runs, row_hashes(typed, features))


def runs_of(counter: Array) -> Array:
    """A number for each stretch of rows over which the counter does not fall."""
    return np.append(0, np.cumsum(np.diff(counter) < 0))


def counts_runs(values: Array) -> bool:
    """Whether the values rise from row to row, and start again from time to time.

    Of values in no order, as many steps fall as rise.
    """
    steps = np.diff(values)
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    if not falls or rises + falls < 0.95 * len(steps):
        return False
    by_turns = (steps[:-1] * steps[1:] < 0).mean() > 0.95
    return bool(by_turns or rises - falls > max(0.25 * len(steps), 4 * len(steps) ** 0.5))
