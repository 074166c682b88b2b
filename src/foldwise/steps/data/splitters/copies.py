"""Near-copies that no column names: rows far closer to each other than to any other row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.splitter import Split
from foldwise.steps.data.hashing import row_hashes
from foldwise.steps.data.numbers import as_numbers, some_columns
from foldwise.steps.data.splitters.group import GroupSplitter
from foldwise.steps.data.units import least_in_each, linked

SAMPLE_ROWS, CELL_ROWS, PARTITIONS = 1500, 400, 3
# A set of copies is the same at one distance and at so many times that distance. The narrower
# that margin, the larger the share of the rows that must lie in such sets.
MARGINS = {1.3: 0.5, 2.5: 0.2}
TIGHT = 10
FEW_VALUES, FEWEST_AXES = 12, 3
FEWEST_SETS, LARGEST_SET = 20, 0.05


@dataclass(frozen=True)
class CopiesSplitter(GroupSplitter):
    @property
    def split(self) -> Split:
        holdout = "a fifth of the rows, each with its near-copies"
        return Split("group", (), self.reason, holdout, "rows that copy no known row", "groups")

    def groups(self, typed: pd.DataFrame, features: list[str]) -> Array:
        hashes = row_hashes(typed, features)
        copies = Copies.find(typed, features)
        if copies is None:
            return hashes
        return least_in_each(copies.of_all_rows(), hashes)


@dataclass(frozen=True)
class Copies:
    """Rows as `points`, copies within `radius`. `labels` part `sample` into `sets` of them.

    Sets that `are_tight` cannot be mere clusters: other rows are many times further away.
    """

    points: Array
    radius: float
    sample: Array
    labels: Array
    sets: int
    are_tight: bool

    @classmethod
    def find(cls, typed: pd.DataFrame, features: list[str]) -> Self | None:
        """Look for copies in one small region of the table; None if it has too few."""
        points = _points(typed, some_columns(typed, features))
        sample = _cells(points, SAMPLE_ROWS, 0, only_first=True)[0]
        sample = sample[np.unique(points[sample], axis=0, return_index=True)[1]]
        if len(sample) <= 2 * FEWEST_SETS:
            return None
        found = (cls._in_sample(points[:, axes], sample) for axes in _views(points[sample]))
        return min(filter(None, found), key=lambda copies: copies.labels.max(), default=None)

    @classmethod
    def _in_sample(cls, points: Array, sample: Array) -> Self | None:
        """The radius at which most rows lie in small sets that a wider radius does not change."""
        # Imported late, so that a run with a stated split does not wait for it.
        from scipy.cluster.hierarchy import fcluster, linkage
        from scipy.spatial.distance import squareform

        count = len(sample)
        tree = linkage(squareform(_distances(points[sample]), checks=False), "single")
        formed, sizes = tree[:, 2], tree[:, 3]
        merged = np.full(2 * count - 1, np.inf)
        merged[tree[:, :2].astype(int)] = formed[:, None]
        radii = np.quantile(formed, np.linspace(0.1, 1, 100))[:, None]
        for margin, fewest_copied in MARGINS.items():
            are_sets = (formed <= radii) & (merged[count:] > margin * radii)
            are_sets &= sizes <= LARGEST_SET * count
            best = int((are_sets @ sizes).argmax())
            sets = int(are_sets[best].sum())
            if sets >= FEWEST_SETS and are_sets[best] @ sizes >= fewest_copied * count:
                radius = float(radii[best, 0] * margin**0.5)
                labels = _small(fcluster(tree, radius, "distance"))
                apart = np.median((merged[count:] / formed)[are_sets[best]])
                return cls(points, radius, sample, labels, sets, bool(apart > TIGHT))
        return None

    def of_all_rows(self) -> Array:
        """A label for each row. Large tables are searched in cells, cut in several ways."""
        first, second = [], []
        is_small = len(self.points) <= 3 * SAMPLE_ROWS
        for seed in range(1 if is_small else PARTITIONS):
            for cell in _cells(self.points, len(self.points) if is_small else CELL_ROWS, seed):
                ones, others = np.nonzero(_distances(self.points[cell]) <= self.radius)
                first.append(cell)
                labels = linked(ones, others, len(cell))
                second.append(cell[np.unique(labels, return_index=True)[1]][labels])
        return _small(linked(np.concatenate(first), np.concatenate(second), len(self.points)))


def _small(labels: Array) -> Array:
    """The labels with the large sets broken up: those are crowds, and not copies."""
    is_crowd = np.bincount(labels)[labels] > LARGEST_SET * len(labels)
    return np.asarray(pd.factorize(np.where(is_crowd, -1 - np.arange(len(labels)), labels))[0])


def _points(typed: pd.DataFrame, names: list[str]) -> Array:
    """Standardised values. A label is a point on a circle, so that no two labels are one."""
    columns = []
    for name in names:
        values = as_numbers(typed[name])
        if typed[name].dtype.kind in "fM":
            if spread := np.nanstd(values):
                columns.append(np.nan_to_num((values - np.nanmean(values)) / spread).clip(-4, 4))
        else:
            angle = np.where(np.isnan(values), -1, values).astype(np.float32) * np.pi * (3 - 5**0.5)
            columns += [np.cos(angle), np.sin(angle)]
    return np.array(columns or [np.zeros(len(typed))], dtype=np.float32).T


def _views(points: Array) -> list[Array]:
    """Masks of axes to compare on. Copies may differ in a label of their export, or in a stamp."""
    views = [np.ones(points.shape[1], dtype=bool)]
    values = np.array([len(np.unique(axis)) for axis in points.T])
    measured = values > FEW_VALUES
    if FEWEST_AXES <= measured.sum() < len(measured):
        views.append(measured)
    some = points[:, views[-1]]
    apart = np.zeros(len(measured))
    apart[views[-1]] = ((some - some[_distances(some).argmin(axis=1)]) ** 2).mean(axis=0)
    steady = views[-1] & (apart <= 3 * np.median(apart[views[-1]]))
    if FEWEST_AXES <= steady.sum() < views[-1].sum():
        views.append(steady)
    # On a coarse grid, rows are close by chance.
    fineness = np.where(values > len(points) / 4, 1.01, np.log(values) / np.log(len(points)))
    return [axes for axes in views if fineness[axes].sum() > 2]


def _distances(points: Array) -> Array:
    """Between all the points; infinite from a point to itself."""
    points = points - points.mean(axis=0)
    lengths = (points**2).sum(axis=1)
    squares = lengths[:, None] - 2 * points @ points.T + lengths
    np.fill_diagonal(squares, np.inf)
    return np.asarray(np.sqrt(squares.clip(1e-5)))


def _cells(points: Array, most: int, seed: int, only_first: bool = False) -> list[Array]:
    """The rows, halved along random directions until no cell has more than `most`."""
    random = np.random.default_rng(seed)
    cells = [np.arange(len(points))]
    while len(cells[0]) > most:
        direction = np.asarray(random.normal(size=points.shape[1]), np.float32)
        along = points @ direction
        halves = [np.array_split(c[np.argpartition(along[c], len(c) // 2)], 2) for c in cells]
        cells = halves[0][:1] if only_first else [half for pair in halves for half in pair]
    return cells
