"""How well scores rank, and how far probabilities and intervals can be believed."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics.ranking import ranked_counts

MOST_STEPS = 400
GAIN_SHARES = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5)


@dataclass(frozen=True)
class Ranking:
    """Rows and hits counted from the highest score down, at each distinct score."""

    scores: Array
    rows: Array
    hits: Array

    @classmethod
    def of(cls, is_true: Array, score: Array) -> Ranking:
        scores, hits, misses = ranked_counts(is_true, score, np.ones(len(score)))
        return cls(scores, (hits + misses).cumsum(), hits.cumsum())

    @property
    def has_both_classes(self) -> bool:
        return bool(0 < self.hits[-1] < self.rows[-1])

    def hits_among(self, rows: int) -> float:
        """Rows with equal scores share their hits, so their order in the file does not count."""
        return float(np.interp(rows, np.r_[0, self.rows], np.r_[0, self.hits]))

    def thinned(self) -> Ranking:
        """Few enough steps to draw, spread evenly over both the hits and the rows."""
        marks = np.linspace(0, 1, MOST_STEPS)
        kept = np.union1d(*(np.searchsorted(c, marks * c[-1]) for c in (self.rows, self.hits)))
        return Ranking(self.scores[kept], self.rows[kept], self.hits[kept])

    @property
    def recall(self) -> Array:
        return np.asarray(self.hits / self.hits[-1])

    @property
    def precision(self) -> Array:
        return np.asarray(self.hits / self.rows)

    @property
    def false_alarms(self) -> Array:
        return np.asarray((self.rows - self.hits) / (self.rows[-1] - self.hits[-1]))


@dataclass(frozen=True)
class Gain:
    """The highest-scored `share` of the rows holds `caught` of all the positives."""

    share: float
    rows: int
    hits: float
    caught: float
    lift: float


def gains(ranking: Ranking) -> list[Gain]:
    total, positives = int(ranking.rows[-1]), int(ranking.hits[-1])
    found = []
    for share in GAIN_SHARES:
        if (rows := round(share * total)) >= 5:
            hits = ranking.hits_among(rows)
            found.append(Gain(share, rows, hits, hits / positives, hits / positives * total / rows))
    return found


@dataclass(frozen=True)
class Shares:
    """For each bin of `x`: its mean, and the share of its rows that hold, with a 95% interval."""

    x: Array
    share: Array
    low: Array
    high: Array


def binned_shares(x: Array, holds: Array) -> Shares:
    """Bins of about equal size, and Wilson's interval."""
    count = int(np.clip(len(x) // 25, 2, 10))
    edges = np.quantile(x, np.arange(1, count) / count)
    bins = np.unique(np.searchsorted(edges, x), return_inverse=True)[1]
    rows = np.bincount(bins)
    share, z = np.bincount(bins, holds) / rows, 1.96
    centre = (share + z**2 / (2 * rows)) / (1 + z**2 / rows)
    reach = z * np.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2)) / (1 + z**2 / rows)
    return Shares(np.bincount(bins, x) / rows, share, centre - reach, centre + reach)
