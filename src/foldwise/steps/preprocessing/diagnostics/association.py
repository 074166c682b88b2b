"""How closely the target follows one column. Each measure is 0 by chance and 1 at most."""

import numpy as np

from foldwise.core.arrays import Array
from foldwise.steps.preprocessing.diagnostics.sample import ranks

# A pattern counts once its odds of arising by chance are below exp(-SURPRISE).
SURPRISE = 9.0


def rank_agreement(x: Array, y: Array) -> float:
    """Spearman's correlation, squared."""
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return 0.0
    return float(np.corrcoef(ranks(x), ranks(y))[0, 1] ** 2)


def fit_beats_chance(unexplained: float, rows: int, choices: float) -> bool:
    """Whether a fit is too close to be the luckiest of `choices` tries on so few rows."""
    surprise = -(rows - 2) / 2 * np.log(max(unexplained, 1e-12))
    return bool(surprise >= SURPRISE + np.log(choices))


def neighbour_agreement(
    x: Array, y: Array, units: Array, *, classes: bool, same_value: bool, choices: int = 1
) -> float:
    """The share of the target's variation that is gone between rows that are neighbours in `x`.

    After Chatterjee (2021), "A new coefficient of correlation". The rows must come shuffled.
    With `same_value`, only rows of equal `x` are neighbours. Rows of one unit never are: they
    agree because they are copies. Agreement that the best of `choices` columns could reach by
    luck counts as none.
    """
    order = np.argsort(x, kind="stable")
    first, second = order[:-1], order[1:]
    paired = units[first] != units[second]
    if same_value:
        paired &= x[first] == x[second]
    left, right = y[first[paired]], y[second[paired]]
    both = np.concatenate([left, right])
    if not paired.any() or np.ptp(both) == 0:
        return 0.0
    if not classes:
        unexplained = float(np.mean((left - right) ** 2) / (2 * both.var()))
        return 1 - unexplained if fit_beats_chance(unexplained, len(left), choices) else 0.0
    shares = np.bincount(both.astype(int)) / len(both)
    shares = shares[shares > 0]
    if -(len(left) + 1) * (shares @ np.log(shares)) < SURPRISE + np.log(choices):
        return 0.0
    # Even perfectly sorted classes have to meet somewhere.
    unavoidable = 0 if same_value else len(shares) - 1
    by_chance = len(left) * (1 - shares @ shares) - unavoidable
    if by_chance < 1:
        return 0.0
    return min(1.0, float(1 - (np.sum(left != right) - unavoidable) / by_chance))
