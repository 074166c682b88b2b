"""Small samples of a table as numbers. None depends on the seed or on the order of the rows."""

from functools import cached_property

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.rows import Rows, Target
from foldwise.steps.data.hashing import scrambled
from foldwise.steps.data.numbers import as_numbers, some_columns, standard_ranks

MOST_ROWS = 2000
# Groups are thinned to this many rows, so that a sample holds many of them.
ROWS_OF_A_GROUP = 25
MOST_CLASSES = 8


class Sampler:
    """Draws positions of `rows`, and gives their features and targets as matrices."""

    def __init__(self, rows: Rows, target: Target, features: list[str]) -> None:
        self.rows, self.target = rows, target
        self.features = some_columns(rows.table, features)
        self._numbers: dict[str, Array] = {}
        self._codes: dict[str, Array] = {}

    def numbers(self, name: str) -> Array:
        if name not in self._numbers:
            self._numbers[name] = as_numbers(self.rows.table[name])
        return self._numbers[name]

    def codes(self, name: str) -> Array:
        """Codes from 0 in the order of the values, and -1 where blank."""
        if name not in self._codes:
            self._codes[name] = pd.factorize(self.numbers(name), sort=True)[0].astype(np.int32)
        return self._codes[name]

    @cached_property
    def draws(self) -> Array:
        """A number between 0 and 1 for each row, which rows of one unit share."""
        return scrambled(self.rows.units, 3) / 2.0**64

    @cached_property
    def distinct(self) -> Array:
        """One row of each unit, as exact copies are kept together in any case."""
        return np.flatnonzero(~pd.Series(self.rows.units).duplicated().to_numpy())

    @cached_property
    def any_rows(self) -> Array:
        return self._first(np.arange(len(self.rows)), self.draws * self._commonness)

    def stretches(self, order: Array) -> Array:
        """Evenly spread runs of the rows that follow each other in `order`."""
        if len(order) > MOST_ROWS:
            starts = np.arange(MOST_ROWS // ROWS_OF_A_GROUP) * len(order) * ROWS_OF_A_GROUP
            order = order[(starts[:, None] // MOST_ROWS + np.arange(ROWS_OF_A_GROUP)).ravel()]
        return self._first(order, self.draws[order])

    def whole_groups(self, groups: Array) -> Array:
        """Distinct rows, group by group. `groups` has a code from 0 for each distinct row."""
        rows = self.distinct
        if len(rows) <= MOST_ROWS:
            return self._first(rows, self.draws[rows])
        sizes = np.bincount(groups)
        turn = np.random.default_rng(0).random(len(sizes))
        if self.target.classes:
            turn *= np.bincount(groups, self._commonness[rows]) / np.maximum(sizes, 1)
        turn[sizes == 0] = np.inf
        each = max(ROWS_OF_A_GROUP, MOST_ROWS / np.count_nonzero(sizes))
        # A loose bound on the turn spares a sort of all the rows.
        last = np.partition(turn, at := min(len(turn) - 1, 2 * MOST_ROWS))[at]
        near = np.flatnonzero(((turn <= last) * each / np.maximum(sizes, 1))[groups] > self._drawn)
        return self._first(rows[near], turn[groups[near]] + self._drawn[near] * 1e-12)

    @cached_property
    def _drawn(self) -> Array:
        return self.draws[self.distinct]

    @cached_property
    def _commonness(self) -> Array:
        """Lower for rows of rare classes, which a sample must not miss."""
        if not self.target.classes:
            return np.ones(len(self.rows))
        return np.asarray(np.sqrt(np.bincount(self.rows.y) / len(self.rows))[self.rows.y])

    def _first(self, rows: Array, turns: Array) -> Array:
        if len(rows) > MOST_ROWS:
            rows = rows[np.argpartition(turns, MOST_ROWS)[:MOST_ROWS]]
        return rows[np.argsort(self.draws[rows], kind="stable")]

    def X(self, rows: Array, names: list[str]) -> Array:
        return standard_ranks(np.column_stack([self.numbers(name)[rows] for name in names]))

    def Y(self, rows: Array) -> Array:
        """Ranks, or a column for each common class, centred and with a total variance of 1."""
        y = self.rows.y[rows]
        if not self.target.classes:
            return standard_ranks(y[:, None])
        common = np.argsort(-np.bincount(y), kind="stable")[:MOST_CLASSES]
        Y = (y[:, None] == common[: 1 if len(common) == 2 else None]).astype(float)
        return np.asarray((Y - Y.mean(axis=0)) / max(np.sqrt(Y.var(axis=0).sum()), 1e-9))
