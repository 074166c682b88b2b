"""Independent rows: the hold-out is a hashed fifth, and the folds are stratified."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding
from foldwise.core.rows import Fold, Rows, Target
from foldwise.core.splitter import FEWEST_ROWS, HOLDOUT_SHARE, RowKeys, Split, TooFewRows
from foldwise.steps.data.hashing import row_hashes, scrambled
from foldwise.steps.data.units import find_units

# A class with fewer rows than this cannot be both learned and judged.
FEWEST_ROWS_TO_SPLIT = 5


@dataclass(frozen=True)
class RandomSplitter:
    """A row's side follows its `id`, or else its content."""

    id: str | None = None
    reason: str = "The rows are taken as independent."
    ordered = False

    @property
    def split(self) -> Split:
        holdout = f"a fifth of the rows, chosen by their {self.id or 'content'}"
        return Split("random", (), self.reason, holdout, "new rows", "distinct rows")

    @property
    def row_keys(self) -> RowKeys:
        return RowKeys(unit=self.id)

    def arrange(self, typed: pd.DataFrame, positions: Array, findings: list[Finding]) -> Array:
        return positions

    def units(
        self, typed: pd.DataFrame, features: list[str], y: Array, findings: list[Finding]
    ) -> Array:
        return find_units(typed, features, self._ties(typed, features), y, findings)

    def _ties(self, typed: pd.DataFrame, features: list[str]) -> list[Array]:
        # A --test file need not have the id.
        return [row_hashes(typed, [self.id])] if self.id and self.id in typed else []

    def _sides(self, rows: Rows) -> Array:
        """The hash that decides each row's side. Given an id, no other column has a say."""
        if self.id is None:
            return rows.units
        ids = row_hashes(rows.table, [self.id])
        return np.where(ids == 0, rows.units, scrambled(ids))

    def holdout(self, rows: Rows, target: Target, findings: list[Finding]) -> Fold:
        sides = self._sides(rows)
        held = np.asarray(sides < np.uint64(HOLDOUT_SHARE * 2**64))
        if target.classes:
            total = np.bincount(rows.y)
            trained = np.bincount(rows.y[~held], minlength=len(total))
            rare = (total < FEWEST_ROWS_TO_SPLIT) | (trained < 2)
            held &= ~np.isin(sides, sides[rare[rows.y]])
        if (~held).sum() < FEWEST_ROWS / 2 or not held.any():
            raise TooFewRows(
                f"Too few rows: the {len(np.unique(rows.units)):,} independent rows or groups give "
                f"{(~held).sum():,} rows to train on and {held.sum():,} to hold out.",
                "Bring more rows or groups, or give the hold-out yourself with --test FILE.",
            )
        return Fold(np.flatnonzero(~held), np.flatnonzero(held))

    def folds(self, rows: Rows, target: Target, count: int, seed: int) -> list[Fold]:
        """Deal the units to the folds like cards, one class or band of values after another."""
        keys, unit, sizes = np.unique(rows.units, return_inverse=True, return_counts=True)
        if len(keys) < count:
            raise TooFewRows(
                f"{len(keys)} independent training rows or groups cannot fill {count} folds.",
                "Bring more rows or groups, or lower --folds.",
            )
        if target.classes:
            # A unit counts for its rarest class, which is the one that needs spreading.
            rarity = np.bincount(rows.y).argsort(kind="stable").argsort()
            strata = pd.Series(rarity[rows.y]).groupby(unit).min().to_numpy()
        else:
            ranks = (np.bincount(unit, rows.y) / sizes).argsort(kind="stable").argsort()
            strata = ranks * min(20, max(1, len(keys) // (4 * count))) // len(keys)
        order = np.lexsort((scrambled(keys, seed + 1), -np.log2(sizes).astype(int), strata))
        fold = (order.argsort() % count)[unit]
        return [Fold(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]

    def blocks(self, rows: Rows) -> Array:
        return rows.units

    def rivals(self, rows: Rows, target: Target, holdout: Rows) -> dict[str, Array]:
        return constant_rival(rows, target, len(holdout))


def constant_rival(rows: Rows, target: Target, count: int) -> dict[str, Array]:
    guess = constant_guess(rows.y, rows.weight, target)
    name = "class shares" if target.classes else "mean"
    return {name: np.broadcast_to(guess, (count, *guess.shape))}


def constant_guess(y: Array, weight: Array, target: Target) -> Array:
    """The mean, or the share of each class."""
    if not target.classes:
        return np.asarray(np.average(y, weights=weight))
    # Half a row for an absent class keeps one surprise from deciding the log loss.
    counts = np.maximum(np.bincount(y, weight, len(target.classes)), 0.5 * weight.min())
    return np.asarray(counts / counts.sum())
