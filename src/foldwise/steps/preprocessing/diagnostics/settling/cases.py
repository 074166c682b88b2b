"""What it takes for a condition on some rows to settle a class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.steps.preprocessing.diagnostics.association import SURPRISE
from foldwise.steps.preprocessing.diagnostics.sample import ROWS_OF_EACH_CLASS, Sample

# The errors allowed, as a share of those that a condition unrelated to the class would make.
ERRORS = 0.025
LARGE_PART = 0.35
FEWEST_HITS = 20
GLANCE = 300
# Among more classes than this, settling one small class is far from giving the target away.
FEW_CLASSES, LARGE_SHARE = 4, 0.25


@dataclass(frozen=True)
class Condition:
    """The `cases` for which `text` `holds` are of class `label`.

    One that `is_certain` is a leak whatever the other columns say. One that `may_be_measured` is
    of a kind that honest measurements often give.
    """

    cases: Cases
    code: str
    columns: list[str]
    text: str
    holds: Array
    label: int
    is_certain: bool = False
    may_be_measured: bool = False


class Cases:
    """The sample's independent rows: one of each unit, if a unit's rows share their class.

    Beyond the first `most` rows, only those of rare classes are kept.
    """

    def __init__(self, sample: Sample, most: float = np.inf) -> None:
        kinds = pd.Series(sample.y).groupby(sample.units).transform("nunique").to_numpy()
        is_repeat = pd.Series(sample.units).duplicated().to_numpy() & (kinds == 1)
        is_rare = pd.Series(sample.y).groupby(sample.y).cumcount().to_numpy() < ROWS_OF_EACH_CLASS
        is_kept = (np.arange(len(sample.y)) < most) | is_rare
        self.sample, self.rows = sample, np.flatnonzero(is_kept & ~is_repeat)
        self.y = sample.y[self.rows].astype(int)
        self.sizes = np.bincount(self.y, minlength=len(sample.target.classes))
        self.shares = self.sizes / len(self.y)
        # Many honest columns rule a rare class out, so more of a common class must be settled.
        self.needed = np.maximum(
            np.maximum(LARGE_PART, self.shares - 0.15) * self.sizes, FEWEST_HITS
        )
        is_large = (len(self.sizes) <= FEW_CLASSES) | (self.shares >= LARGE_SHARE)
        self.large_classes = np.flatnonzero(is_large & (self.sizes >= self.needed)).tolist()

    def values(self, name: str) -> Array:
        return np.asarray(self.sample.values(name)[self.rows])

    def cells(self, name: str) -> pd.Series:
        return self.sample.table[name].iloc[self.rows]

    def is_pure(self, hits: Array, rows: Array, surprise: float) -> Array:
        """Whether a class has all but all of some `rows`, beyond chance. Classes come last."""
        errors, shares = rows - hits, np.maximum(self.shares, 1e-12)
        is_surprising = -hits * np.log(shares) - errors * np.log(hits + 1) >= surprise
        return np.asarray(is_surprising & (errors <= ERRORS * (1 - shares) * hits))

    def class_settled(
        self, masks: dict[int, Array], choices: int, any_size: bool = False
    ) -> int | None:
        """Of the classes that their masks settle, the one with the largest part settled.

        `choices` is the number of conditions that were tried, any of which could be lucky. With
        `any_size`, one small class among many counts too.
        """
        hits, rows = np.zeros((2, len(self.sizes)))
        for label, holds in masks.items():
            hits[label], rows[label] = np.count_nonzero(self.y[holds] == label), holds.sum()
        hits *= self.is_pure(hits, rows, SURPRISE + np.log(choices)) & (hits >= self.needed)
        if (
            hits if any_size else hits[self.large_classes]
        ).any() or hits.sum() >= LARGE_SHARE * len(self.y):
            return int(np.argmax(hits / np.maximum(self.sizes, 1)))
        return None

    def class_settled_by(self, holds: Array, choices: int, any_size: bool = False) -> int | None:
        # A glance at the first rows spares nearly all conditions the full count.
        early = np.bincount(self.y[:GLANCE][holds[:GLANCE]], minlength=1)
        if early.sum() - early.max() > 0.1 * early.sum() + 2:
            return None
        return self.class_settled(
            {int(np.bincount(self.y[holds], minlength=1).argmax()): holds}, choices, any_size
        )
