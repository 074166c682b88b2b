"""How much worse a cheap model scores when a structure of the rows is respected.

The model is a small forest of extremely randomised trees, which remembers rows as readily as any
family does. Losses are squared errors, as shares of the target's variance.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.steps.data.dependence.sample import Sampler

TREES, FOLDS = 8, 3
# A gap is clear at this many standard errors.
SURE = 3.0
BANDS, SETTLED = 20, 0.03
LATER_SHARES = (0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Gap:
    """The loss with rows split at random, the loss with the structure respected, and its z."""

    random: float
    strict: float
    z: float

    @classmethod
    def between(cls, random: Array, strict: Array) -> Self:
        worse = strict - random
        z = worse.mean() / max(worse.std() / len(worse) ** 0.5, 1e-12)
        return cls(float(random.mean()), float(strict.mean()), float(z))

    def exceeds(self, ratio: float, loss: float, z: float = SURE) -> bool:
        """Whether the strict loss is clearly `ratio` times the other, and `loss` more."""
        return self.z > z and self.strict > max(ratio * self.random, self.random + loss)

    def __str__(self) -> str:
        explained = [f"{max(0.0, 1 - loss):.0%}" for loss in (self.strict, self.random)]
        return "a quick model explains {} of the target, against {} on a random split".format(
            *explained
        )


class Gauge:
    """Measures gaps on the samples of one table."""

    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler
        self._random: dict[bytes, Array] = {}

    def across_groups(self, rows: Array, groups: Array, is_label: bool = False) -> Gap:
        """The gap between known and new groups. A model learns a mean for each of `is_label`."""
        X, Y = self._inputs(rows), self.sampler.Y(rows)
        codes = pd.factorize(groups)[0]
        errors = _errors(Y, _cross_fitted(X, Y, codes % FOLDS))
        known = self._random_losses(rows, X, Y)
        if is_label:
            sums = pd.DataFrame(errors).groupby(codes).transform("sum").to_numpy()
            others = (sums - errors) / (np.bincount(codes)[codes, None] + 1)
            known = min(known, ((errors - others) ** 2).sum(axis=1), key=np.sum)
        return Gap.between(known, (errors**2).sum(axis=1))

    def across_time(self, rows: Array, times: Array) -> Gap:
        """The gap between rows among known times, and rows that come after them."""
        X, Y = self._inputs(rows), self.sampler.Y(rows)
        ends = np.nanquantile(times, LATER_SHARES, method="higher")
        losses = np.full(len(rows), np.nan)
        for start, end in zip(ends, [*ends[1:-1], np.inf], strict=False):
            past, later = times < start, (times >= start) & (times < end)
            if past.any() and later.any():
                mean = Y[past].mean(axis=0)
                predicted = _forest(X[past], Y[past] - mean, X[later])
                losses[later] = (_errors(Y[later] - mean, predicted) ** 2).sum(axis=1)
        scored = ~np.isnan(losses)
        if not scored.any():
            return Gap(1.0, 1.0, 0.0)
        return Gap.between(self._random_losses(rows, X, Y)[scored], losses[scored])

    @cached_property
    def _features(self) -> list[str]:
        """All but columns that settle the target alone. Such a leak would hide every gap."""
        sampler, rows = self.sampler, self.sampler.any_rows
        X, Y = sampler.X(rows, sampler.features), pd.DataFrame(sampler.Y(rows))
        bands = np.floor(X * BANDS / 12**0.5)
        left = [Y.sub(Y.groupby(band).transform("mean")).var().sum() for band in bands.T]
        return [
            name
            for name, share in zip(sampler.features, left, strict=True)
            if share > SETTLED or sampler.rows.table[name].dtype.kind == "M"
        ] or sampler.features

    def _inputs(self, rows: Array) -> Array:
        table, names = self.sampler.rows.table, self._features
        dates = [self.sampler.numbers(n)[rows] for n in names if table[n].dtype.kind == "M"]
        calendar = [np.nan_to_num(days) % period for days in dates[:2] for period in (1, 7, 365.25)]
        # Without the spans, two dates that tell the target together would look like a drift.
        spans = [np.nan_to_num(end - start) for start, end in combinations(dates[:4], 2)]
        X = np.column_stack([self.sampler.X(rows, names), *calendar, *spans])
        return X.astype(np.float32)

    def _random_losses(self, rows: Array, X: Array, Y: Array) -> Array:
        if (key := rows.tobytes()) not in self._random:
            folds = pd.factorize(self.sampler.rows.units[rows])[0] % FOLDS
            self._random[key] = (_errors(Y, _cross_fitted(X, Y, folds)) ** 2).sum(axis=1)
        return self._random[key]


def _cross_fitted(X: Array, Y: Array, folds: Array) -> Array:
    predicted = np.zeros_like(Y)
    for fold in range(FOLDS):
        if (scored := folds == fold).any() and not scored.all():
            predicted[scored] = _forest(X[~scored], Y[~scored], X[scored])
    return predicted


def _forest(X: Array, Y: Array, new: Array) -> Array:
    # Imported late: most tables have nothing to measure, and `check` should start quickly.
    from sklearn.tree import ExtraTreeRegressor

    total = np.zeros((len(new), Y.shape[1]))
    for seed in range(TREES):
        tree = ExtraTreeRegressor(max_features=min(X.shape[1], 20), random_state=seed)
        total += tree.fit(X, Y, check_input=False).predict(new, False).reshape(total.shape)
    return total / TREES


def _errors(Y: Array, predicted: Array) -> Array:
    """The errors left once predictions are shrunk as far as helps, as a tuned model's would be."""
    trust = (Y * predicted).sum() / max((predicted**2).sum(), 1e-12)
    return np.asarray(Y - np.clip(trust, 0, 1) * predicted)
