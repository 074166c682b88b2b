"""Whether new rows are distributed like the training rows, column by column.

A model stores each column's counts in a few bins. New rows are counted into the same bins, so the
test needs no memory of them. A change is reported if it is both beyond chance, allowing for every
comparison made, and large enough to matter.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri, xlogy

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding
from foldwise.steps.preprocessing.reference import Bins, bin_counts

# The chance that rows from the training source raise any alarm, over all columns together.
FALSE_ALARM_RATE = 0.002
# In standard deviations, or for shares in Cohen's h: 50% against 55%, or 5% against 7.5%.
SMALLEST_EFFECT = 0.1
FEWEST_ROWS = 20


@dataclass(frozen=True)
class Change:
    """`z` is in standard errors. `comparisons` counts those of its kind made in the column."""

    z: float
    effect: float
    comparisons: int
    description: str


class DriftCheck:
    """Counts batches of new rows, and then compares them with the reference."""

    def __init__(self, reference: dict[str, Bins]) -> None:
        self._reference = reference
        self._counts: dict[str, Array] = {}

    def add(self, typed: pd.DataFrame) -> None:
        for name, bins in self._reference.items():
            if name in typed:
                self._counts[name] = self._counts.get(name, 0) + bin_counts(typed[name], bins)

    def merge(self, later: Self) -> None:
        for name, counts in later._counts.items():
            self._counts[name] = self._counts.get(name, 0) + counts

    def sizes(self) -> dict[str, float]:
        """Each column's largest change, whether or not chance explains it."""
        changes = self._changes()
        return {name: max(float(c.effect) for c in changes[name]) for name in changes}

    def findings(self) -> list[Finding]:
        findings = []
        for name, changes in self._changes().items():
            if real := [change for change in changes if self._is_real(name, change)]:
                message = (
                    f"'{name}' has drifted: {max(real, key=lambda c: c.z).description}. Check its "
                    "source and unit; if the change is real, retrain on newer rows."
                )
                findings.append(Finding("drift", "warning", message, [name]))
        return findings

    def _changes(self) -> dict[str, list[Change]]:
        compared = ((n, list(_changes(self._reference[n], c))) for n, c in self._counts.items())
        return {name: changes for name, changes in compared if changes}

    def _is_real(self, name: str, change: Change) -> bool:
        # Two sides, and two kinds of comparison: shares, and the mean and spread of ranks.
        chance = FALSE_ALARM_RATE / (2 * 2 * change.comparisons * len(self._counts))
        z = change.z / np.sqrt(self._reference[name].get("design_effect", 1))
        return bool(change.effect >= SMALLEST_EFFECT and z >= -ndtri(chance))


def _changes(bins: Bins, new: Array) -> Iterator[Change]:
    old = np.array(bins["counts"])
    if min(old.sum(), new.sum()) < FEWEST_ROWS:
        return
    tried = len(old)
    yield from _share_changes(["are blank"], old[-1:], old.sum(), new[-1:], new.sum(), tried)
    old, new = old[:-1], new[:-1]
    old_rows, new_rows = old.sum(), new.sum()
    if min(old_rows, new_rows) < FEWEST_ROWS:
        return
    if "edges" in bins:
        yield from _rank_changes(old, new)
        labels = [f"are above {edge:.6g}" for edge in bins["edges"]]
        old, new = old_rows - old.cumsum(), new_rows - new.cumsum()
    elif "levels" in bins:
        labels = [f"are '{level:.40}'" for level in bins["levels"]] + ["hold a rare or new value"]
    else:
        return
    yield from _share_changes(
        labels, old[: len(labels)], old_rows, new[: len(labels)], new_rows, tried
    )


def _share_changes(
    labels: list[str], old: Array, old_rows: int, new: Array, new_rows: int, tried: int
) -> Iterator[Change]:
    """For each label, the G-test on a two-by-two table."""
    table = np.array([[old, old_rows - old], [new, new_rows - new]], dtype=float)
    expected = table.sum(axis=1, keepdims=True) * table.sum(axis=0) / (old_rows + new_rows)
    statistics = 2 * (xlogy(table, table) - xlogy(table, expected)).sum(axis=(0, 1))
    before, after = old / old_rows, new / new_rows
    effects = 2 * np.abs(np.arcsin(np.sqrt(after)) - np.arcsin(np.sqrt(before)))
    for i, label in enumerate(labels):
        description = f"{after[i]:.1%} of the rows {label}, against {before[i]:.1%} in training"
        yield Change(max(statistics[i], 0) ** 0.5, effects[i], tried, description)


def _rank_changes(old: Array, new: Array) -> Iterator[Change]:
    """Van der Waerden's test of location and Klotz's test of spread, on binned ranks.

    They pool what all the bins say, and so see a shift or a rescaling in fewer rows than any one
    share does.
    """
    rows = old.sum() + new.sum()
    pooled, new_share = (old + new) / rows, new.sum() / rows
    if np.count_nonzero(pooled) < 10:
        return
    normal = ndtri(np.clip(pooled.cumsum() - pooled / 2, 0.002, 0.998))
    for scores, words in (
        (normal, ("lower", "higher")),
        (normal**2, ("less spread out", "more spread out")),
    ):
        scores = scores - pooled @ scores
        scores /= np.sqrt(pooled @ scores**2)
        effect = new @ scores / new.sum() - old @ scores / old.sum()
        weight = np.sqrt(rows * new_share * (1 - new_share))
        skew = (pooled @ scores**3) * (1 - 2 * new_share) / weight
        z = _unskewed(effect * weight, skew)
        description = f"its values are {words[int(effect > 0)]} than in training"
        yield Change(abs(z), abs(effect), 2, description)


def _unskewed(z: float, skew: float) -> float:
    """Wilson and Hilferty's cube root, which tames the long tail of a mean of few rows."""
    if z * skew < 1e-6:
        return z
    return float(6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6)
