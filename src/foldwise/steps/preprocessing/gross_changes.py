"""Changes too large to be drift: another unit, other codes, or a column gone mostly blank.

They stop a promotion or a scheduled scoring, so each rule passes over what ordinary new rows do:
a counter that has moved on, one month of twelve, one shop of many.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.core.shell import command
from foldwise.steps.preprocessing.reference import (
    MAGNITUDES,
    STEPS_PER_DOUBLING,
    Bins,
    magnitude_counts,
    magnitude_quantiles,
    magnitude_steps,
)

GROSS_CHANGE = "gross_change"
# What --accept-change calls the number of rows.
ROWS = "rows"
FEWEST_ROWS = 10
EIGHTFOLD, HALF_AGAIN = 3 * STEPS_PER_DOUBLING, 0.585 * STEPS_PER_DOUBLING


def gross_change(name: str, description: str) -> Finding:
    subject = "The table" if name == ROWS else f"'{name}'"
    message = (
        f"{subject} has changed grossly: {description}. Mend the source; if the change is meant, "
        f"add {command('--accept-change', name)}."
    )
    return Finding("gross_change", "warning", message, [] if name == ROWS else [name])


@dataclass
class _Counts:
    """`unknown` counts a category's values outside the reference's levels."""

    rows: int = 0
    filled: int = 0
    unknown: int = 0
    examples: list[str] = field(default_factory=list)
    magnitudes: Array | int = 0

    def merge(self, later: Self) -> None:
        self.rows += later.rows
        self.filled += later.filled
        self.unknown += later.unknown
        self.examples = list(dict.fromkeys(self.examples + later.examples))[:3]
        self.magnitudes = self.magnitudes + later.magnitudes


class GrossCheck:
    """Counts batches of new rows, and then compares them with the reference."""

    def __init__(self, reference: dict[str, Bins]) -> None:
        self._reference = reference
        self._counts = {name: _Counts() for name in reference}

    def add(self, typed: pd.DataFrame) -> None:
        for name, bins in self._reference.items():
            if name not in typed:
                continue
            filled = typed[name].dropna()
            counts = _Counts(len(typed), len(filled))
            if "levels" in bins:
                unknown = filled[~filled.isin(bins["levels"])]
                counts.unknown, counts.examples = len(unknown), list(unknown.unique()[:3])
            elif "edges" in bins:
                counts.magnitudes = magnitude_counts(filled)
            self._counts[name].merge(counts)

    def merge(self, later: Self) -> None:
        for name, counts in self._counts.items():
            counts.merge(later._counts[name])

    def findings(self, accepted: Collection[str] = ()) -> list[Finding]:
        passed_over = {name.strip().casefold() for name in accepted}
        return [
            gross_change(name, description)
            for name, bins in self._reference.items()
            if name.casefold() not in passed_over
            and (description := _described(bins, self._counts[name]))
        ]


def _described(bins: Bins, new: _Counts) -> str | None:
    if new.rows < FEWEST_ROWS:
        return None
    rows, blank = sum(bins["counts"]), bins["counts"][-1]
    before, now = 1 - blank / rows, new.filled / new.rows
    error = np.sqrt(before * (1 - before) * (1 / rows + 1 / new.rows))
    if now < min(0.5, 0.6 * before, before - 4 * error):
        return f"{1 - now:.0%} of its cells are blank, against {1 - before:.0%} in training"
    # One new value, such as this month's name, is ordinary.
    if len(new.examples) > 1 and new.unknown > max(0.9 * new.filled, FEWEST_ROWS):
        rare = bins["counts"][-2]
        if rare < 0.02 * (rows - blank):
            examples = listed(f"'{value:.40}'" for value in new.examples)
            return f"{new.unknown / new.filled:.0%} of its values are new ones, such as {examples}"
    if isinstance(new.magnitudes, np.ndarray) and new.magnitudes.sum() >= FEWEST_ROWS:
        return _other_unit(_training_magnitudes(bins), new.magnitudes)
    return None


def _training_magnitudes(bins: Bins) -> list[int]:
    """A model of release 0.1.0 has stored only its range, which bounds the values from above."""
    if "magnitudes" in bins:
        return list(bins["magnitudes"])
    largest = int(magnitude_steps(np.abs(bins["edges"]).max(keepdims=True))[0])
    return [0, *[largest] * 4]


def _other_unit(before: list[int], counts: Array) -> str | None:
    if not before:
        return None
    old, new = np.array(before), np.array(magnitude_quantiles(counts))
    # Smaller values are larger ones, with the steps counted from the other end.
    mirrored = (MAGNITUDES - 1 - old[::-1], MAGNITUDES - 1 - new[::-1], counts[::-1])
    for (then, now, at_step), word in (((old, new, counts), "larger"), (mirrored, "smaller")):
        shift = (now - then)[1:4].min()
        keeps_shape = now[3] - now[1] >= (then[3] - then[1]) / 4
        if (shift > EIGHTFOLD and now[4] > then[4]) or (
            shift > HALF_AGAIN and now[2] > then[4] and keeps_shape
        ):
            factor = 2 ** ((now[2] - then[2]) / STEPS_PER_DOUBLING)
            return f"its values are about {float(f'{factor:.2g}'):,g} times {word} than in training"
        far = at_step[then[4] + EIGHTFOLD :].sum()
        if far >= max(0.1 * counts.sum(), FEWEST_ROWS / 2):
            return f"{far:,} of its values are over 8 times {word} than any in training"
    return None
