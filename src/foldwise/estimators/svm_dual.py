"""The dual problem of a support vector machine, solved for one C after another."""

import numpy as np
from scipy.linalg import LinAlgError, get_blas_funcs

from foldwise.estimators.bounded_newton import bounded_minimum
from foldwise.estimators.common import Array
from foldwise.estimators.kernel_rows import KernelRows

# A Newton step costs the cube of the free rows; a pair step costs all rows, about ten times for
# each free one. Newton steps win while free² is below this many times the rows.
FREE_SQUARED_PER_ROW = 500
MOST_NEWTON_STEPS = 200
FIRST_DAMPING = 0.6


def precision_for(C: float, diagonal: Array, tol: float) -> type:
    """The type to cache a kernel in: single precision, as in libsvm, where that can meet `tol`."""
    return np.float32 if tol >= 1e-4 and float(diagonal.max()) * C <= 1e3 else np.float64


class SvmDual:
    """Minimises ½ βᵀKβ − tᵀβ + ε‖β‖₁, with Σβ = 0 and C·low ≤ β ≤ C·high.

    For two classes t = ±1, ε = 0 and β = a·t, so one of each row's bounds is 0. For regression t
    is the target and the bounds are ∓1. The model is Σ βᵢ K(xᵢ, x) + `offset`, and `residuals` is
    t − Kβ. A row is free while its β is neither 0 nor at a bound.

    A Newton step moves hundreds of rows, and about ten lead from one C to the next. Pair steps move
    two each, and take over where too many rows are free for that.
    """

    def __init__(
        self, kernel: KernelRows, target: Array, low: Array, high: Array, epsilon: float = 0.0
    ) -> None:
        self._kernel, self._target, self._epsilon = kernel, target, epsilon
        self._unit_bounds = low, high
        self._C, self._low, self._high = 0.0, 0 * low, 0 * high
        self.beta, self.residuals = np.zeros(len(target)), target.astype(float)
        self.offset, self.steps = 0.0, 0

    def solve(self, C: float, tol: float, max_iter: int) -> bool:
        """Go from the last solution to that of C. False if `max_iter` steps did not reach it.

        It is reached when no β could gain `tol` from rising as another falls.
        """
        self.steps, is_scaled = 0, self._set_bounds(C)
        damping = FIRST_DAMPING
        if self._kernel.dtype == np.float32 and C * self._kernel.diagonal.max() > 2:
            # Rounding grows with the length of the steps, so it is wiped out after the long ones.
            damping = self._newton_steps(100 * tol, max_iter, damping, is_scaled)
            self.residuals = self._target - self._kernel.exact_sum(self.beta)
        damping = self._newton_steps(15 * tol, max_iter, damping, is_scaled)
        # What is left is often a few pairs of near-identical rows.
        if (free := len(self._slopes()[2])) > 300:
            self._pair_steps(tol, min(max_iter, self.steps + free // 3))
        self._newton_steps(tol, max_iter, damping, is_scaled)
        return self._pair_steps(tol, max_iter)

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

    def _slopes(self) -> tuple[Array, Array, Array]:
        """The gain as each β rises, the loss as it falls, and the free rows. Sets the offset."""
        beta, rise, fall, epsilon = self.beta, self.residuals, self.residuals, self._epsilon
        if epsilon:
            rise = rise - np.where(beta < 0, -epsilon, epsilon)
            fall = fall - np.where(beta > 0, epsilon, -epsilon)
        rise = np.where(beta < self._high, rise, -np.inf)
        fall = np.where(beta > self._low, fall, np.inf)
        free = np.flatnonzero(rise == fall)
        # On the margin the slope equals the offset; all other rows only bound it.
        self.offset = float(rise[free].mean() if len(free) else (rise.max() + fall.min()) / 2)
        return rise, fall, free

    def _newton_steps(self, tol: float, max_iter: int, damping: float, is_scaled: bool) -> float:
        """Take Newton steps while they pay, and give the damping that they ended with.

        Each solves for the free rows and those that most want to leave a bound, all at once.
        """
        size, support = len(self.beta), int(np.count_nonzero(self.beta))
        for _ in range(min(MOST_NEWTON_STEPS, max_iter - self.steps)):
            rise, fall, rows = self._slopes()
            if rise.max() - fall.min() < tol or len(rows) ** 2 > FREE_SQUARED_PER_ROW * size:
                break
            # Just after scaling, the residuals say little about which rows should enter.
            if self.steps or not is_scaled or len(rows) < 2:
                # More rows enter while the support is large or growing.
                before, support = support, int(np.count_nonzero(self.beta))
                count = max(24, min(max(support - before, support // 20), 120), len(rows) // 4)
                gains = np.array([rise - self.offset, self.offset - fall])
                gains[:, rows] = 0
                rows = np.sort(np.concatenate([rows, *(_highest(each, count) for each in gains)]))
            if len(rows) > self._kernel.capacity or damping > 1e4:
                break
            slopes = np.where(rise[rows] > self.offset, rise[rows], fall[rows]) - self.offset
            self.steps += 1
            # The first steps after scaling have far to go.
            eased = 0.3 * damping if is_scaled and self.steps <= 3 else damping
            try:
                rounds = self._newton_step(rows, slopes, eased)
            except LinAlgError:
                damping *= 4
            else:
                # Few rounds mean that the right rows were free, so the step could have been longer.
                damping *= 1 / 3 if rounds <= 3 else 1.5 if rounds >= 7 else 1
        return damping

    def _newton_step(self, rows: Array, slopes: Array, damping: float) -> int:
        beta, low, high = self.beta[rows], self._low[rows], self._high[rows]
        if self._epsilon:
            # ε‖β‖₁ has a corner at 0, so a step stops there.
            is_positive = np.where(beta == 0, slopes, beta) > 0
            low, high = low * ~is_positive, high * is_positive
        scale = float(self._kernel.diagonal[rows].mean()) or 1.0
        # The ridge keeps a step along a flat direction to about the size of the bounds.
        reach = min(self._C, 10 * max(1 / scale, float(np.abs(beta).max())))
        ridge = damping * float(np.sqrt(slopes @ slopes / len(rows))) / reach
        matrix = self._kernel.lower_triangle(rows)
        least = 3e-6 if matrix.dtype == np.float32 else 1e-12
        matrix.ravel()[:: len(rows) + 1] += max(ridge, least * scale)
        moved, rounds = bounded_minimum(matrix, slopes, beta, low, high, -self.beta.sum())
        move, changed = moved - beta, moved != beta
        change = self._kernel.weighted_sum(rows[changed], move[changed])
        if not move @ (slopes - change[rows] / 2) > 0:
            raise LinAlgError("the step does not lower the cost")
        self.beta[rows] = moved
        self.residuals -= change
        return rounds

    def _pair_steps(self, tol: float, max_iter: int) -> bool:
        """Take pair steps until residuals in double precision confirm the solution."""
        while True:
            rise, fall, _ = self._slopes()
            if (is_solved := bool(rise.max() - fall.min() < tol)) or self.steps >= max_iter:
                return is_solved
            before, until = self.beta, min(max_iter, self.steps + 10 * len(rise))
            self._move_pairs(rise - self.offset, fall - self.offset, 0.9 * tol, until)
            self.residuals -= self._kernel.exact_sum(self.beta - before)

    def _move_pairs(self, rise: Array, fall: Array, tol: float, max_iter: int) -> None:
        """Sequential minimal optimisation: each step raises one β and lowers another as much.

        It takes the steepest row to rise, and the partner that gains most. Lists and BLAS stand
        in for NumPy where they are quicker, as the loop runs thousands of times.
        """
        kernel, epsilon, dtype = self._kernel, self._epsilon, self._kernel.dtype
        beta, low, high = self.beta.tolist(), self._low.tolist(), self._high.tolist()
        rise, fall, halves = rise.astype(dtype), fall.astype(dtype), kernel.diagonal / 2
        # A little more curvature keeps that between identical rows above zero.
        halves = (halves * (1 + 1e-10 + 8 * float(np.finfo(dtype).eps)) + 1e-30).astype(dtype)
        add = get_blas_funcs("axpy", dtype=dtype)
        while self.steps < max_iter:
            self.steps += 1
            i = int(rise.argmax())
            row, slopes = kernel.row(i, rise), rise[i] - fall
            roots = halves - row
            roots += halves[i]
            gains = slopes / np.sqrt(roots, out=roots)
            j = int(gains.argmax())
            if (slope := slopes.item(j)) < tol and slopes.max() < tol:
                break
            top = 0.0 if beta[i] < 0 else high[i]
            bottom = 0.0 if beta[j] > 0 else low[j]
            move = min(slope / (2 * roots.item(j) ** 2), top - beta[i], beta[j] - bottom)
            change = kernel.row(j, gains) - row
            add(change, rise, len(row), move)
            add(change, fall, len(row), move)
            # The residuals of the two, without ε.
            first = rise.item(i) + (-epsilon if beta[i] < 0 else epsilon)
            second = fall.item(j) + (epsilon if beta[j] > 0 else -epsilon)
            beta[i] = top if move == top - beta[i] else beta[i] + move
            beta[j] = bottom if move == beta[j] - bottom else beta[j] - move
            for at, residual in ((i, first), (j, second)):
                up = residual + (epsilon if beta[at] < 0 else -epsilon)
                down = residual + (-epsilon if beta[at] > 0 else epsilon)
                rise[at] = up if beta[at] < high[at] else -np.inf
                fall[at] = down if beta[at] > low[at] else np.inf
        self.beta = np.array(beta)


def _highest(gains: Array, count: int) -> Array:
    """The positions of up to `count` of the highest positive gains."""
    positive = np.flatnonzero(gains > 0)
    if len(positive) <= count:
        return positive
    return np.asarray(positive[np.argpartition(-gains[positive], count)[:count]])
