"""Conformal prediction intervals: quantiles of out-of-fold errors, each divided by its scale.

The scale is a product of a few factors, of the predicted value and of columns, each kept only if
it foretells the size of errors on rows that it was not fitted on.
"""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from foldwise.core.arrays import Array
from foldwise.core.rows import Rows
from foldwise.runtime.decision import error_scale
from foldwise.steps.training.decisions.horizon import allowed_misses, horizon_factors
from foldwise.steps.training.decisions.significance import (
    PARTS,
    clearly_positive,
    crossing_parts,
    spread_sample,
)

MOST_ROWS = 20_000
MOST_CELLS = 1_000_000
MOST_FACTORS = 4
MOST_BINS = 16
ROWS_IN_BIN = 60
# A bin's factor is drawn toward 1 as if it held this many more rows of the usual error.
PRIOR_ROWS = 10


@dataclass(frozen=True)
class Intervals:
    """An interval reaches `below` and `above` times the row's scale from the prediction."""

    below: float
    above: float
    factors: list[dict[str, Any]]


@dataclass(frozen=True)
class _Binned:
    """One column cut into bins. The last bin is for blanks and rare levels."""

    column: str | None
    kind: str
    marks: list[Any]
    bins: Array

    def sizes(self, errors: Array, rows: Array | slice = slice(None)) -> Array:
        bins, count = self.bins[rows], len(self.marks) + 1
        totals = np.bincount(bins, errors[rows], count) / (errors[rows].mean() or 1.0)
        return np.asarray((totals + PRIOR_ROWS) / (np.bincount(bins, None, count) + PRIOR_ROWS))

    def factor(self, errors: Array, rows: Array | slice = slice(None)) -> dict[str, Any]:
        *sizes, otherwise = self.sizes(errors, rows).tolist()
        return {
            "column": self.column,
            self.kind: self.marks,
            "sizes": sizes,
            "otherwise": otherwise,
        }


def fit_intervals(
    values: Array, scored: Rows, columns: list[str], ordered: bool, coverage: float
) -> Intervals:
    """`values` are the out-of-fold predictions of `scored`. The scale may read `columns`."""
    rows = spread_sample(len(scored), MOST_ROWS)
    values, units, errors = values[rows], scored.units[rows], (scored.y - values)[rows]
    typed = scored.table[columns[: MOST_CELLS // len(rows)]].iloc[rows]
    parts = crossing_parts(units, ordered)
    candidates = [_binned(None, pd.Series(values)), *(_binned(c, typed[c]) for c in typed)]
    candidates = [binned for binned in candidates if len(binned.marks) > 1 and parts.max() > 0]

    factors: list[dict[str, Any]] = []
    # `crossed` is each row's scale from factors fitted without its part.
    crossed = np.ones(len(rows))
    while candidates and len(factors) < MOST_FACTORS:
        sizes = _trimmed(np.abs(errors) / crossed)
        gains = [_gains(binned, sizes, parts) for binned in candidates]
        best = int(np.argmax([gain.sum() for gain in gains]))
        if not clearly_positive(gains[best], units, errors=1.5):
            break
        chosen = candidates.pop(best)
        factors.append(chosen.factor(sizes))
        for part in np.unique(parts):
            held = parts == part
            crossed[held] *= error_scale([chosen.factor(sizes, ~held)], values[held], typed[held])
    return Intervals(*_reach(errors / crossed, scored.weight[rows], coverage), factors)


def fit_forecast_intervals(values: Array, scored: Rows, coverage: float) -> Intervals:
    """Intervals in proportion to each series' usual change, which widen with the step."""
    errors = scored.y - values
    factors = horizon_factors(errors, scored.table)
    scale = error_scale(factors, values, scored.table)
    scaled = errors / scale
    missed = (1 - coverage) * allowed_misses(scaled, scored.table)
    return Intervals(*_reach(scaled, scored.weight, 1 - missed), factors)


def often_zero_until(values: Array, scored: Rows, coverage: float) -> float | None:
    """The highest prediction at which zeros fill the lower tail, for a target with none below.

    Errors alone do not show it: where most outcomes are 0, the lower quantile is 0 at any scale.
    """
    if scored.y.min() != 0:
        return None
    order = np.argsort(values, kind="stable")
    shares = isotonic_regression(
        scored.y[order] == 0, weights=scored.weight[order], increasing=False
    ).x
    often = int((shares > (1 - coverage) / 2).sum())
    if often < ROWS_IN_BIN:
        return None
    # The very highest predictions are too few to show that zeros end there.
    return (
        sys.float_info.max if len(order) - often < ROWS_IN_BIN else float(values[order][often - 1])
    )


def _binned(column: str | None, cells: pd.Series) -> _Binned:
    count = int(np.clip(len(cells) // ROWS_IN_BIN, 2, MOST_BINS))
    if not pd.api.types.is_float_dtype(cells):
        levels = list(cells.value_counts().index[: 2 * count])
        bins = pd.Index(levels).get_indexer(cells) % (len(levels) + 1)
        return _Binned(column, "levels", levels, bins)
    numbers = cells.to_numpy(dtype=float)
    known = numbers[~np.isnan(numbers)]
    knots = np.unique(known)
    if len(knots) > count:
        knots = np.unique(np.quantile(known, (np.arange(count) + 0.5) / count))
    bins = np.searchsorted((knots[1:] + knots[:-1]) / 2, numbers)
    return _Binned(column, "knots", knots.tolist(), np.where(np.isnan(numbers), len(knots), bins))


def _trimmed(sizes: Array) -> Array:
    """Relative to their mean, and capped so that one wild row does not set a bin's width."""
    sizes = np.minimum(sizes, np.quantile(sizes, 0.995))
    return np.asarray(sizes / (sizes.mean() or 1.0))


def _gains(binned: _Binned, sizes: Array, parts: Array) -> Array:
    """Each row's gain in Laplace log-likelihood from a factor fitted on the other parts."""
    by_part = np.array([binned.sizes(sizes, parts != part) for part in range(PARTS)])
    scale = by_part[parts, binned.bins]
    return np.asarray(sizes - sizes / scale - np.log(scale))


def _reach(scaled: Array, weight: Array, coverage: float) -> tuple[float, float]:
    """Order statistics that leave equal tails of the weight, with room for one new row.

    Under equal weights, the k-th of n leaves k / (n + 1) below it.
    """
    order, tail = np.argsort(scaled), (1 - coverage) / 2
    new_row, weight = weight @ weight / weight.sum(), weight[order]
    below = (weight.cumsum() + (new_row - weight) / 2) / (weight.sum() + new_row)
    low, high = np.interp([tail, 1 - tail], below, scaled[order])
    return max(-float(low), 0.0), max(float(high), 0.0)
