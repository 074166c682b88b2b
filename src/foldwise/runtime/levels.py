"""Categories and short text as numbers: indicators, target means and words."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from foldwise.runtime.columnar import Levels

INNER_FOLDS = 5
# A level's mean is drawn to the overall mean as if by this many further rows.
PRIOR_ROWS = 10
RAREST_LEVEL = 3
RAREST_WORD = 5


@dataclass
class LevelCode:
    """What was learned about one column. Unknown levels take the last row of each table.

    `slots` is each level's indicator, or -1. `summaries` holds its target means and log count.
    """

    column: str
    hashes: NDArray[np.uint64]
    slots: NDArray[np.int32]
    summaries: NDArray[np.float32]
    shown: list[str]
    words: list[str]

    @classmethod
    def fitted(
        cls, column: str, of: Levels, targets: NDArray[Any] | None, indicators: int, words: int
    ) -> Self:
        counts = np.bincount(of.codes, minlength=len(of.values))
        seen = np.flatnonzero(counts)
        seen = seen[of.hashes[seen].argsort()]
        commonest = np.argsort(-counts[seen], kind="stable")
        if len(seen) > min(indicators, 8):
            commonest = commonest[counts[seen][commonest] >= RAREST_LEVEL]
        # Of two levels, the rarer one's indicator says it all.
        commonest = commonest[:indicators] if len(seen) > 2 else commonest[1:]
        slots = np.full(len(seen) + 1, -1, dtype=np.int32)
        slots[commonest] = np.arange(len(commonest))
        summaries = np.empty((len(seen) + 1, 0))
        if targets is not None and len(seen) < 0.95 * len(of.codes):
            summaries = _summaries(of.codes, targets, len(counts) + 1)[np.append(seen, -1)]
        return cls(
            column,
            of.hashes[seen],
            slots,
            summaries.astype(np.float32),
            list(of.values[seen[commonest]]),
            _commonest_words(of, counts, words),
        )

    @property
    def indicator_names(self) -> list[str]:
        levels = [f"{self.column} = {level or '(blank)'}" for level in self.shown]
        return levels + [f"{self.column} has '{word}'" for word in self.words]

    @property
    def summary_names(self) -> list[str]:
        parts = [f"target mean {i + 1}" for i in range(self.summaries.shape[1] - 1)]
        return [f"{self.column} ({part})" for part in [*parts, "log count"] if parts]

    def positions(self, of: Levels) -> NDArray[Any]:
        """Each row's level among the known ones, or -1."""
        nearest = np.minimum(self.hashes.searchsorted(of.hashes), len(self.hashes) - 1)
        return np.asarray(np.where(self.hashes[nearest] == of.hashes, nearest, -1)[of.codes])

    def write_indicators(self, of: Levels, positions: NDArray[Any], into: NDArray[Any]) -> None:
        slots = self.slots[positions]
        rows = np.flatnonzero(slots >= 0)
        into[rows, slots[rows]] = 1
        if self.words and of.vocabulary is not None:
            wanted = [of.vocabulary.get(word, len(of.vocabulary)) for word in self.words]
            into[:, len(self.shown) :] = of.words[:, wanted][of.codes].toarray()


def cross_fitted(of: Levels, targets: NDArray[Any], units: NDArray[Any]) -> NDArray[Any]:
    """Each row's summaries from the other rows, so that its own target cannot reach a model."""
    inner = (units >> np.uint64(7)) % np.uint64(INNER_FOLDS)
    summaries = np.zeros((len(targets), targets.shape[1] + 1))
    for fold in np.unique(inner):
        own = inner == fold
        learned = _summaries(of.codes[~own], targets[~own], len(of.values))
        summaries[own] = learned[of.codes[own]]
    return summaries


def _summaries(codes: NDArray[Any], centred: NDArray[Any], levels: int) -> NDArray[Any]:
    counts = np.bincount(codes, minlength=levels)
    means = [np.bincount(codes, column, levels) / (counts + PRIOR_ROWS) for column in centred.T]
    # Counts are per 1,000 rows, so that a part of the rows gives the scale of the whole.
    return np.column_stack([*means, np.log1p(1000 * counts / max(len(codes), 1))])


def _commonest_words(of: Levels, counts: NDArray[Any], most: int) -> list[str]:
    if of.vocabulary is None:
        return []
    rows_with = (counts @ of.words)[:-1]
    useful = np.flatnonzero((rows_with >= RAREST_WORD) & (rows_with < len(of.codes)))
    words = list(of.vocabulary)
    ranked = sorted((-rows_with[position], words[position]) for position in useful)
    return [word for _, word in ranked[:most]]
