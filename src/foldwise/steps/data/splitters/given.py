"""`--test`: the user gives the hold-out, and another splitter cuts the folds."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding
from foldwise.core.rows import Fold, Rows, Target
from foldwise.core.splitter import RowKeys, Split, Splitter
from foldwise.steps.data.hashing import row_hashes, scrambled
from foldwise.steps.data.units import told_apart


@dataclass(frozen=True)
class GivenSplitter:
    """With `has_repeats`, the file repeats training rows, so the folds may part equal rows too."""

    inner: Splitter
    has_repeats: bool = False

    @property
    def split(self) -> Split:
        return replace(self.inner.split, kind="given", holdout="the --test file")

    @property
    def row_keys(self) -> RowKeys:
        return self.inner.row_keys

    @property
    def ordered(self) -> bool:
        return self.inner.ordered

    def arrange(self, typed: pd.DataFrame, positions: Array, findings: list[Finding]) -> Array:
        return self.inner.arrange(typed, positions, findings)

    def units(
        self, typed: pd.DataFrame, features: list[str], y: Array, findings: list[Finding]
    ) -> Array:
        if self.has_repeats:
            return scrambled(told_apart(row_hashes(typed, features), y, np.ones(len(y), bool)))
        return self.inner.units(typed, features, y, findings)

    def holdout(self, rows: Rows, target: Target, findings: list[Finding]) -> Fold:
        """Every row of the table is trained on."""
        return Fold(np.arange(len(rows)), np.arange(0))

    def folds(self, rows: Rows, target: Target, count: int, seed: int) -> list[Fold]:
        return self.inner.folds(rows, target, count, seed)

    def blocks(self, rows: Rows) -> Array:
        return self.inner.blocks(rows)

    def rivals(self, rows: Rows, target: Target, holdout: Rows) -> dict[str, Array]:
        return self.inner.rivals(rows, target, holdout)
