"""New entities: the rows of one group stay on one side of every split."""

from dataclasses import dataclass

import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.rows import Rows
from foldwise.core.splitter import RowKeys, Split
from foldwise.steps.data.hashing import row_hashes
from foldwise.steps.data.splitters.random import RandomSplitter


@dataclass(frozen=True)
class GroupSplitter(RandomSplitter):
    """A group is the rows that agree in all the columns of `by`."""

    by: tuple[str, ...] = ()

    @property
    def split(self) -> Split:
        names = " and ".join(f"'{name}'" for name in self.by)
        holdout = f"a fifth of the values of {names}, with all their rows"
        return Split("group", self.by, self.reason, holdout, f"new values of {names}", "groups")

    @property
    def row_keys(self) -> RowKeys:
        return RowKeys(unit=self.by[0] if len(self.by) == 1 else self.id)

    def groups(self, typed: pd.DataFrame, features: list[str]) -> Array:
        """A hash of each row's group, and 0 for a row that has none."""
        return row_hashes(typed, self.by)

    def _ties(self, typed: pd.DataFrame, features: list[str]) -> list[Array]:
        return [self.groups(typed, features), *super()._ties(typed, features)]

    def _sides(self, rows: Rows) -> Array:
        return rows.units
