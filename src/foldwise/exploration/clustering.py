"""How many clusters there are, and whether there are any.

k-means cuts any cloud into k pieces, and a long or skewed cloud earns a high silhouette for it.
So the silhouette only picks k. Whether the pieces are real is asked apart: rows must thin out
between them.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.metrics import pairwise_distances, silhouette_score

from foldwise.core.arrays import Array
from foldwise.estimators import KMeans

MOST_CLUSTERS_TRIED = 10
ROWS_FOR_SILHOUETTE = 3000
STARTS = 5
# A smaller share of the rows, or fewer than 3, is a few outliers and no cluster.
SMALLEST_SHARE = 0.005
# A gap is where rows are at most this dense, against the sparser of the two centres.
GAP_DENSITY = 0.8
# The p-value needed at the best silhouette, and at any of the other counts, which get many tries.
GAP_LEVEL, OTHER_GAP_LEVEL = 0.05, 0.005
ROWS_FOR_GAPS = 8000
MOST_DISCRETE_VALUES = 20


@dataclass(frozen=True)
class ClusterCount:
    """The best of several k-means starts. `outliers_only`: all but a few rows are one cluster."""

    centres: Array
    silhouette: float | None
    inertia: float
    outliers_only: bool

    @property
    def clusters(self) -> int:
        return len(self.centres)


def try_counts(X: Array, also: int | None, seed: int) -> list[ClusterCount]:
    """A candidate for each count from 2 up, and for `also`. `X` is in random order."""
    distinct = len(np.unique(X[:ROWS_FOR_SILHOUETTE], axis=0))
    counts = {*range(2, min(MOST_CLUSTERS_TRIED, distinct, len(X) // 3) + 1), also or 2}
    distances = pairwise_distances(X[:ROWS_FOR_SILHOUETTE])
    candidates = []
    for count in sorted(counts):
        fit = KMeans(count, n_init=STARTS, random_state=seed).fit(X)
        labels, silhouette = fit.labels_[: len(distances)], None
        if 1 < len(np.unique(labels)) < len(labels):
            silhouette = float(silhouette_score(distances, labels, metric="precomputed"))
        outliers_only = len(_sizeable(fit.labels_)) < 2
        inertia = fit.inertia_ / len(X)
        candidates.append(ClusterCount(fit.cluster_centers_, silhouette, inertia, outliers_only))
    return candidates


def best_by_silhouette(candidates: list[ClusterCount]) -> ClusterCount:
    """Cutting off one far row scores almost 1, so such a split wins only if nothing else can."""
    return max(candidates, key=lambda c: (not c.outliers_only, c.silhouette or -1))


def counts_with_gaps(X: Array, candidates: list[ClusterCount], seed: int) -> list[int]:
    """The counts at which thinly filled space cuts some clusters off from the others.

    Centres are fitted on one half of the rows and the gaps measured on the other, both ways
    round, since a fit finds chance gaps in its own rows. `X` is in random order.
    """
    X = _blurred(X[:ROWS_FOR_GAPS], np.random.default_rng(seed))
    halves, best, counts = (X[::2], X[1::2]), best_by_silhouette(candidates), []
    for candidate in candidates:
        chances = []
        for fitted, held_out in (halves, halves[::-1]):
            fit = KMeans(min(candidate.clusters, len(fitted)), n_init=3, random_state=seed)
            labels = fit.fit(fitted).predict(held_out)
            chances.append(_clearest_cut(held_out, labels, fit.cluster_centers_))
        if np.sqrt(np.prod(chances)) < (GAP_LEVEL if candidate is best else OTHER_GAP_LEVEL):
            counts.append(candidate.clusters)
    return counts


def _clearest_cut(X: Array, labels: Array, centres: Array) -> float:
    """The p-value of the best division of the clusters in two; every crossing must be a gap."""
    sizeable = _sizeable(labels)
    if len(sizeable) < 2:
        return 1.0
    chances = np.ones((len(centres), len(centres)))
    for a, b in combinations(sizeable, 2):
        line = centres[b] - centres[a]
        near, far = ((X[labels == c] - centres[a]) @ line / (line @ line) for c in (a, b))
        chances[a, b] = chances[b, a] = _chance_of_gap(near, far)
    # Join the clusters wherever a gap is least sure. The last join is the division.
    tree = minimum_spanning_tree(2 - chances[np.ix_(sizeable, sizeable)])
    return float(max(2 - tree.data.max(), 0))


def _chance_of_gap(near: Array, far: Array) -> float:
    """How likely so few rows are between two centres, at 0 and 1, if there is no gap."""
    along = np.concatenate([near, far])
    first, *between, last = (np.sum(np.abs(8 * along - at) < 1) for at in (0, 3, 4, 5, 8))
    share = GAP_DENSITY / (1 + GAP_DENSITY)
    so_thin = special.bdtr(min(between), min(between) + min(first, last), share)
    # Counting needs many rows. With few, the width of the empty stretch says more.
    empty = GAP_DENSITY * (far.min() - near.max()) + 1e-12
    so_wide = max((np.ptp(s) / (np.ptp(s) + empty)) ** (len(s) - 2) for s in (near, far))
    return float(min(so_thin, so_wide))


def _sizeable(labels: Array) -> Array:
    return np.flatnonzero(np.bincount(labels) >= max(3, SMALLEST_SHARE * len(labels)))


def _blurred(X: Array, random: np.random.Generator) -> Array:
    """The space between 0 and 1, or between two ratings, is empty by nature: noise fills it.

    Where several such columns agree, their gap is wider than the noise, and stays.
    """
    X = X.copy()
    for column in X.T:
        if 1 < len(values := np.unique(column)) <= min(MOST_DISCRETE_VALUES, len(X) // 3):
            column += random.normal(scale=0.6 * np.median(np.diff(values)), size=len(X))
    return X
