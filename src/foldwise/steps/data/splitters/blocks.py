"""A file in a telling order, such as by place: stretches of consecutive rows stay together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.rows import Rows, Target
from foldwise.core.splitter import Split
from foldwise.steps.data.hashing import scrambled
from foldwise.steps.data.splitters.group import GroupSplitter
from foldwise.steps.data.splitters.random import constant_guess

BLOCKS = 40
NEIGHBOURS = 10


@dataclass(frozen=True)
class BlocksSplitter(GroupSplitter):
    @property
    def split(self) -> Split:
        holdout = "a fifth of the file, in stretches of consecutive rows"
        return Split("group", (), self.reason, holdout, "other stretches of the file", "stretches")

    def groups(self, typed: pd.DataFrame, features: list[str]) -> Array:
        return scrambled(blocks_of(len(typed)), 1)

    def rivals(self, rows: Rows, target: Target, holdout: Rows) -> dict[str, Array]:
        """Also the known rows on either side, lest a model be credited for telling the place."""
        constant = constant_guess(rows.y, rows.weight, target)
        values = np.eye(len(target.classes))[rows.y] if target.classes else rows.y[:, None]
        nearby = pd.DataFrame(values).rolling(NEIGHBOURS, center=True, min_periods=1).mean()
        nearby = (NEIGHBOURS * nearby + constant) / (NEIGHBOURS + 1) if target.classes else nearby
        places, known = holdout.table.index.to_numpy(), rows.table.index.to_numpy()
        between = np.column_stack([np.interp(places, known, each) for _, each in nearby.items()])
        neighbours = between if target.classes else between[:, 0]
        return super().rivals(rows, target, holdout) | {"neighbouring rows": neighbours}


def blocks_of(rows: int) -> Array:
    return np.arange(rows) * BLOCKS // rows
