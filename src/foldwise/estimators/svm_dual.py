"""The dual problem of a support vector machine, solved for one C after another."""

import numpy as np
from scipy.linalg import LinAlgError

from foldwise.estimators.bounded_newton import bounded_minimum
from foldwise.estimators.common import Array
from foldwise.estimators.kernel_rows import KernelRows

# A Newton step costs the cube of the free rows; a pair step costs all rows, about ten times for
# each free one. Newton steps win while free² is below this many times the rows.
FREE_SQUARED_PER_ROW = 450
MOST_NEWTON_STEPS = 200
FIRST_DAMPING = 0.7


class SvmDual:
    """Minimises ½ βᵀKβ − tᵀβ + ε‖β‖₁, with Σβ = 0 and C·low ≤ β ≤ C·high.

    For two classes t = ±1, ε = 0 and β = a·t, so one of each row's bounds is 0. For regression t
    is the target and the bounds are ∓1. The model is Σ βᵢ K(xᵢ, x) + `offset`, and `residuals` is
    t − Kβ. A row is free while its β is neither 0 nor at a bound.
    """

    def __init__(
        self, kernel: KernelRows, target: Array, low: Array, high: Array, epsilon: float = 0.0
    ) -> None:
        self._kernel, self._target, self._epsilon = kernel, target, epsilon
        self._unit_bounds = low, high
        self._C, self._low, self._high = 0.0, 0 * low, 0 * high
        self.beta, self.residuals = np.zeros(len(target)), target.astype(float)
        self.offset, self.steps = 0.0, 0

    def solve(self, C: float, tol: float, max_iter: int, *, by_pairs: bool = True) -> bool:
        """Go from the last solution to that of C. False if `max_iter` steps did not reach it.

        It is reached when no β could gain `tol` from rising as another falls. Without `by_pairs`,
        it gives up where Newton steps do not pay.
        """
        self.steps = 0
        self._newton_steps(tol, min(max_iter, MOST_NEWTON_STEPS), self._set_bounds(C))
        if by_pairs:
            self._pair_steps(tol, max_iter)
        rise, fall, _ = self._slopes()
        return bool(rise.max() - fall.min() < tol)

    def _set_bounds(self, C: float) -> bool:
        """Whether the solution was scaled along with the bounds, as it is if any held it back."""
        low, high = (np.where(unit == 0, 0, C) * unit for unit in self._unit_bounds)
        at_low, at_high = self.beta == self._low, self.beta == self._high
        is_scaled = C < self._C or bool(self.beta[at_low | at_high].any())
        if is_scaled:
            ratio = C / self._C
            self.beta = np.select([at_low, at_high], [low, high], self.beta * ratio)
            self.residuals = self._target - ratio * (self._target - self.residuals)
        self._C, self._low, self._high = C, low, high
        return is_scaled

    def _shifts(self) -> tuple[Array, Array]:
        """What to add to the residuals for the slope as β rises, and as it falls."""
        beta, epsilon = self.beta, self._epsilon
        up = np.where(beta < 0, epsilon, -epsilon) if epsilon else 0.0
        down = np.where(beta > 0, -epsilon, epsilon) if epsilon else 0.0
        return np.where(beta < self._high, up, -np.inf), np.where(beta > self._low, down, np.inf)

    def _slopes(self) -> tuple[Array, Array, Array]:
        """The gain as each β rises, the loss as it falls, and the free rows. Sets the offset."""
        up, down = self._shifts()
        rise, fall, free = self.residuals + up, self.residuals + down, np.flatnonzero(up == down)
        # On the margin the slope equals the offset; all other rows only bound it.
        self.offset = float(rise[free].mean() if len(free) else (rise.max() + fall.min()) / 2)
        return rise, fall, free

    def _newton_steps(self, tol: float, max_iter: int, is_scaled: bool) -> None:
        """Each solves for the free rows and those that most want to leave a bound, all at once."""
        size, damping = len(self.beta), FIRST_DAMPING
        while self.steps < max_iter and damping < 1e4:
            rise, fall, free = self._slopes()
            if rise.max() - fall.min() < tol or len(free) ** 2 > FREE_SQUARED_PER_ROW * size:
                return
            rows = free
            # Just after scaling, the residuals say little about which rows should enter.
            if self.steps or not is_scaled or len(free) < 2:
                count = max(32, min(size // 28, 200), len(free) // 3)
                gains = np.array([rise - self.offset, self.offset - fall])
                gains[:, free] = 0
                rows = np.sort(np.concatenate([free, *(_highest(each, count) for each in gains)]))
            if len(rows) > self._kernel.capacity:
                return
            self.steps += 1
            slopes = np.where(rise[rows] > self.offset, rise[rows], fall[rows]) - self.offset
            try:
                rounds = self._newton_step(rows, slopes, damping)
            except LinAlgError:
                damping *= 4
            else:
                # Few rounds mean that the right rows were free, so the step could have been longer.
                damping *= 1 / 3 if rounds <= 3 else 1.5 if rounds >= 7 else 1

    def _newton_step(self, rows: Array, slopes: Array, damping: float) -> int:
        beta, (low, high) = self.beta[rows], self._limits(rows, slopes)
        scale = float(self._kernel.diagonal[rows].mean()) or 1.0
        # The ridge keeps a step along a flat direction to about the size of the bounds.
        reach = min(self._C, 10 * max(1 / scale, float(np.abs(beta).max())))
        ridge = damping * float(np.sqrt(slopes @ slopes / len(rows))) / reach
        # The step only has to point downhill, so under a strong ridge single precision will do.
        is_single = len(rows) > 150 and ridge > 1e-7 * scale
        matrix = self._kernel.lower_triangle(rows, np.float32 if is_single else np.float64)
        matrix.ravel()[:: len(rows) + 1] += max(ridge, (3e-6 if is_single else 1e-12) * scale)
        moved, rounds = bounded_minimum(matrix, slopes, beta, low, high, -self.beta.sum())
        move, changed = moved - beta, moved != beta
        change = self._kernel.weighted_sum(rows[changed], move[changed])
        if not move @ (slopes - change[rows] / 2) > 0:
            raise LinAlgError("the step does not lower the cost")
        self.beta[rows] = moved
        self.residuals -= change
        return rounds

    def _limits(self, rows: Array | int, direction: Array | float) -> tuple[Array, Array]:
        """How far these β may go in one step. ε‖β‖₁ has a corner at 0, so a step stops there."""
        low, high = self._low[rows], self._high[rows]
        if not self._epsilon:
            return low, high
        is_positive = np.where(self.beta[rows] == 0, direction, self.beta[rows]) > 0
        return low * ~is_positive, high * is_positive

    def _pair_steps(self, tol: float, max_iter: int) -> None:
        """Sequential minimal optimisation: each step raises one β and lowers another."""
        beta, residuals, kernel, epsilon = self.beta, self.residuals, self._kernel, self._epsilon
        up, down = self._shifts()
        while self.steps < max_iter:
            i = int((residuals + up).argmax())
            slopes = residuals[i] + up[i] - residuals - down
            if slopes.max() < tol:
                return
            self.steps += 1
            curvatures = kernel.diagonal + (kernel.diagonal[i] + 1e-12) - 2 * kernel.row(i)
            j = int((np.maximum(slopes, 0) ** 2 / np.abs(curvatures)).argmax())
            top, bottom = self._limits(i, 1.0)[1], self._limits(j, -1.0)[0]
            move = min(slopes[j] / abs(curvatures[j]), top - beta[i], beta[j] - bottom)
            residuals -= move * (kernel.row(i) - kernel.row(j))
            beta[i] = top if move == top - beta[i] else beta[i] + move
            beta[j] = bottom if move == beta[j] - bottom else beta[j] - move
            for row in (i, j):
                value = beta[row]
                up[row] = (
                    -np.inf if value >= self._high[row] else epsilon if value < 0 else -epsilon
                )
                down[row] = (
                    np.inf if value <= self._low[row] else -epsilon if value > 0 else epsilon
                )


def _highest(gains: Array, count: int) -> Array:
    """The positions of up to `count` of the highest positive gains."""
    positive = np.flatnonzero(gains > 0)
    if len(positive) <= count:
        return positive
    return np.asarray(positive[np.argpartition(-gains[positive], count)[:count]])
