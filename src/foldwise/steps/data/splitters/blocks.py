"""A file in a telling order, such as by place: stretches of consecutive rows stay together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.rows import Rows, Target
from foldwise.core.splitter import RowKeys, Split
from foldwise.steps.data.hashing import scrambled
from foldwise.steps.data.splitters.group import GroupSplitter
from foldwise.steps.data.splitters.random import constant_guess

BLOCKS = 40
NEIGHBOURS = 10


@dataclass(frozen=True)
class BlocksSplitter(GroupSplitter):
    """The order is that of the serial number in `by`, or else the file's own."""

    @property
    def split(self) -> Split:
        whole = f"'{self.by[0]}'" if self.by else "the file"
        holdout = f"a fifth of the rows, in stretches of {whole}"
        return Split("group", (), self.reason, holdout, f"other stretches of {whole}", "stretches")

    @property
    def row_keys(self) -> RowKeys:
        return RowKeys(unit=self.id)

    def groups(self, typed: pd.DataFrame, features: list[str]) -> Array:
        return scrambled(blocks_of(places_of(typed, self.by)), 1)

    def rivals(self, rows: Rows, target: Target, holdout: Rows) -> dict[str, Array]:
        """Also the known rows on either side, lest a model be credited for telling the place."""
        both = pd.concat([side.table[list(self.by)] for side in (rows, holdout)])
        known, places = np.split(places_of(both, self.by), [len(rows)])
        order, constant = known.argsort(), constant_guess(rows.y, rows.weight, target)
        values = np.eye(len(target.classes))[rows.y] if target.classes else rows.y[:, None]
        weighted = np.column_stack([values, np.ones(len(rows))]) * rows.weight[:, None]
        sums = pd.DataFrame(weighted[order]).rolling(NEIGHBOURS, center=True, min_periods=1).sum()
        nearby = sums.to_numpy()[:, :-1] / sums.to_numpy()[:, -1:]
        nearby = (NEIGHBOURS * nearby + constant) / (NEIGHBOURS + 1) if target.classes else nearby
        between = np.column_stack([np.interp(places, known[order], each) for each in nearby.T])
        neighbours = between if target.classes else between[:, 0]
        return super().rivals(rows, target, holdout) | {"neighbouring rows": neighbours}


def places_of(typed: pd.DataFrame, by: tuple[str, ...]) -> Array:
    """Each row's place from 0, in the order of the column in `by` or else of the file."""
    keys = typed[by[0]] if by else typed.index.to_series()
    if by and keys.dtype.kind != "f":
        # Padding puts 'n9' before 'n10'.
        keys = keys.fillna("").str.rjust(int(keys.fillna("").str.len().max()))
    return np.asarray(np.argsort(keys.to_numpy(), kind="stable").argsort())


def blocks_of(places: Array) -> Array:
    return np.asarray(places * BLOCKS // len(places))
