"""A weighted mean with its interval, where rows may move together in blocks."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from foldwise.core.arrays import Array
from foldwise.steps.evaluation.results import Estimate

# A few rows that happen to agree show no spread, so this many of the usual spread are added.
PRIOR_ROWS = 2


@dataclass(frozen=True)
class Mean:
    """`variance` is that of the mean itself. `cases` is the effective number of blocks."""

    value: float
    variance: float
    cases: float
    rows: float
    is_share: bool

    @classmethod
    def of(cls, values: Array, weight: Array, blocks: Array, usual_variance: float | None) -> Mean:
        """`usual_variance` is one row's, in general; None says that the values are 0 or 1."""
        shares, block = weight / weight.sum(), np.unique(blocks, return_inverse=True)[1]
        value, rows = float(np.average(values, weights=weight)), float(1 / (shares @ shares))
        variance = float((np.bincount(block, shares * (values - value)) ** 2).sum())
        cases = float(1 / (np.bincount(block, shares) ** 2).sum())
        if usual_variance is not None:
            variance += PRIOR_ROWS * usual_variance / cases**2
        return cls(value, variance, cases, rows, is_share=usual_variance is None)

    def estimate(self, level: float = 0.95) -> Estimate:
        return Estimate(self.value, *self.bounds(level))

    def bounds(self, level: float) -> tuple[float, float]:
        """Wilson's interval for a share, on the rows that it is worth; else Student's."""
        upper, value = (1 + level) / 2, self.value
        if not self.is_share:
            reach = float(stdtrit(max(self.cases - 1, 1), upper) * np.sqrt(self.variance))
            return value - reach, value + reach
        spread = max(value * (1 - value), 0)
        rows = min(self.rows, spread / self.variance) if self.variance > 1e-20 else self.cases
        pull = float(ndtri(upper)) ** 2 / rows
        centre, reach = value + pull / 2, float(np.sqrt(pull * spread + pull**2 / 4))
        low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
        return min(max(low, 0.0), value), max(min(high, 1.0), value)
