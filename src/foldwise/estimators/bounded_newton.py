"""The minimum of a quadratic within bounds, along a direction that keeps a sum."""

from functools import partial

import numpy as np
from scipy import linalg

from foldwise.estimators.common import Array

# A variable may leave its bound again in this many rounds. Later they only stop, so it ends.
ROUNDS_WITH_RELEASE = 5
MOST_ROUNDS = 25


def bounded_minimum(
    matrix: Array, slopes: Array, start: Array, low: Array, high: Array, total: float
) -> tuple[Array, int]:
    """x = start + d that minimises ½ dᵀAd − slopesᵀd, with Σd = `total` and low ≤ x ≤ high.

    Only the lower triangle of A, `matrix`, is read.

    It is the primal-dual active set method: solve for the free variables, hold those that cross
    a bound, release those that pull away from theirs, and repeat. Also gives the rounds taken.
    After ROUNDS_WITH_RELEASE, x may fall short of the minimum. Raises LinAlgError if it finds none.
    """
    x, is_free, pull = start, np.ones(len(start), bool), slopes
    system = _NewtonSystem(matrix, is_free)
    times = partial(linalg.get_blas_funcs("symv", [matrix]), 1.0, matrix.T)
    for rounds in range(1, MOST_ROUNDS):
        count, missing = np.count_nonzero(is_free), total - (x - start).sum()
        if not count:
            if abs(missing) > 1e-12 * np.abs(x).sum():
                break
            return x, rounds
        if count <= max(100, 0.75 * len(system.rows)) or not system.holds[is_free].all():
            system = _NewtonSystem(matrix, is_free) if rounds > 1 else system
        step, multiplier = system.solve(pull, is_free, missing)
        wanted = x + step + is_free * ((missing - step.sum()) / count)
        # What only rounding keeps from a bound is put on it.
        slack = 1e-13 * np.abs(wanted).max()
        x = np.where(wanted <= low + slack, low, np.where(wanted >= high - slack, high, wanted))
        switches = x != wanted
        if rounds <= ROUNDS_WITH_RELEASE and count < len(x):
            left = slopes - times(wanted - start) - multiplier
            # Among many variables, the release of a few is not worth a new factorisation.
            may_leave = ~is_free & (system.holds | (count <= 250))
            switches |= may_leave & np.where(x == low, left > 0, left < 0)
        if not switches.any():
            return x, rounds
        is_free = is_free ^ switches
        pull = slopes - times(x - start)
    raise linalg.LinAlgError("no point within the bounds was found")


class _NewtonSystem:
    """A Cholesky factor for some variables. To hold one still takes only a constraint."""

    def __init__(self, matrix: Array, holds: Array) -> None:
        self.holds, self.rows = holds, np.flatnonzero(holds)
        names = ("potrf", "trtrs", "posv")
        potrf, self._trtrs, self._posv = linalg.get_lapack_funcs(names, [matrix])
        part = matrix if holds.all() else matrix.take(self.rows, 0).take(self.rows, 1)
        self._factor, failed = potrf(part.T, clean=False, overwrite_a=part is not matrix)
        if failed:
            raise linalg.LinAlgError("the matrix is singular")
        # L⁻¹ times each constraint: first the sum's, then those of the variables held so far.
        self._constraints = self._forward(np.ones((1, len(part)), part.dtype))
        self._constraint_of = np.zeros(len(part), int)

    def solve(self, slopes: Array, is_free: Array, total: float) -> tuple[Array, float]:
        """The Newton step of the free variables that sums to `total`, and the sum's multiplier."""
        held, dtype = np.flatnonzero(~is_free[self.rows]), self._factor.dtype
        if len(new := held[self._constraint_of[held] == 0]):
            units = np.zeros((len(new), len(self.rows)), dtype)
            units[np.arange(len(new)), new] = 1
            self._constraint_of[new] = len(self._constraints) + np.arange(len(new))
            self._constraints = np.vstack([self._constraints, self._forward(units)])
        constraints = self._constraints[np.append(0, self._constraint_of[held])]
        half = self._forward((slopes * is_free)[self.rows].astype(dtype))
        gaps = constraints @ half
        gaps[0] -= total
        _, multipliers, failed = self._posv(constraints @ constraints.T, gaps)
        if failed:
            raise linalg.LinAlgError("the constraints are dependent")
        half -= multipliers @ constraints
        step = np.zeros(len(slopes))
        step[self.rows] = self._trtrs(self._factor, half)[0]
        return step * is_free, float(multipliers[0])

    def _forward(self, vectors: Array) -> Array:
        return np.asarray(self._trtrs(self._factor, vectors.T, trans=1, overwrite_b=True)[0].T)
