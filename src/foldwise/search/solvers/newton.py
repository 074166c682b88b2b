"""Newton steps for few weights, on a Hessian that gets BFGS updates between recomputations."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import dposv

from foldwise.core.arrays import Array
from foldwise.search.solvers.logistic_loss import LogLoss, Penalty, Point, least_slope

MOST_ACTIVE_SET_ROUNDS = 30


class NewtonSteps:
    """Proposes Newton steps. The loss's Hessian is carried along, as no penalty changes it."""

    def __init__(self, loss: LogLoss) -> None:
        self._loss = loss
        self._hessian: Array | None = None
        self._steps = 0
        outputs, width = loss.shape
        # Recompute once the steps on one setting have cost about as much as recomputing does.
        self._most_updates = 3 + outputs * width // 30
        moments = loss.moments(whole=False)
        self._scale = np.tile(np.where(moments > 0, moments, 1.0), outputs)

    def begin(self, point: Point) -> None:
        self._steps = 0

    def reset(self) -> None:
        self._hessian = None

    def proposals(self, point: Point, penalty: Penalty) -> Iterator[Array]:
        """Weights to try, ever nearer to the point."""
        if self._hessian is None or self._steps >= self._most_updates:
            self._hessian, self._steps = self._loss.hessian(point.weights), 0
        self._steps += 1
        outputs = self._loss.outputs
        weights = point.weights.ravel()
        l1, l2 = np.tile(penalty.l1, outputs), np.tile(penalty.l2, outputs)
        gradient = point.gradient.ravel() + l2 * weights
        # Collinear columns, and a shift of all classes alike, leave the Hessian singular. Damping
        # that fades with the slope keeps steps finite without moving the optimum.
        slope = np.abs(least_slope(weights, gradient, l1) / np.sqrt(self._scale)).max()
        damping = (1e-12 + 1e-3 * slope) * self._scale
        matrix = self._hessian.copy()
        matrix.ravel()[:: len(weights) + 1] += l2 + damping
        if l1.any():
            step = _sparse_minimum(matrix, gradient, weights, l1) - weights
        else:
            step = _solve(matrix, -gradient)
        for halvings in range(30):
            yield point.weights + step.reshape(self._loss.shape) / 2**halvings

    def update(self, step: Array, change: Array) -> None:
        """The BFGS update, from a step and the change in the gradient over it."""
        if self._hessian is None:
            return
        step, change = step.ravel(), change.ravel()
        expected = self._hessian @ step
        seen, foreseen = step @ change, step @ expected
        if min(seen, foreseen) > 1e-10 * (step**2 @ self._scale):
            pair = np.array([change, expected])
            self._hessian += (pair.T / [seen, -foreseen]) @ pair


def _solve(matrix: Array, target: Array) -> Array:
    """Solve, overwriting the matrix. If rounding has left it indefinite, give zeros."""
    _, solution, failed = dposv(matrix.T, target, lower=True, overwrite_a=True)
    return np.zeros_like(target) if failed else np.asarray(solution)


def _sparse_minimum(matrix: Array, gradient: Array, start: Array, l1: Array) -> Array:
    """Minimise the quadratic model around `start`, plus the L1 penalty, by active sets."""
    weights, enough = start, None
    for _ in range(MOST_ACTIVE_SET_ROUNDS):
        slope = least_slope(weights, gradient, l1)
        steepest = np.abs(slope).max()
        enough = 0.01 * steepest if enough is None else enough
        if steepest <= enough:
            break
        signs = np.where(weights == 0, -np.sign(slope), np.sign(weights))
        step = _step_within_signs(matrix, slope, weights, signs, l1 > 0)
        moved = _best_along(matrix, slope, weights, step, signs * (l1 > 0))
        gradient = gradient + matrix @ (moved - weights)
        weights = moved
    return weights


def _step_within_signs(
    matrix: Array, slope: Array, weights: Array, signs: Array, is_penalised: Array
) -> Array:
    """The Newton step of the free weights. One that would leave zero uphill stays there."""
    is_free = signs != 0
    while True:
        free = np.flatnonzero(is_free)
        step = np.zeros_like(weights)
        if len(free):
            step[free] = _solve(matrix.take(free, 0).take(free, 1), -slope[free])
        is_uphill = is_penalised & (weights == 0) & (step * signs < 0)
        if not is_uphill.any():
            return step
        is_free &= ~is_uphill


def _best_along(matrix: Array, slope: Array, weights: Array, step: Array, signs: Array) -> Array:
    """The lowest point along the step, where a weight that reaches zero stops."""
    crossing = np.flatnonzero((weights + step) * signs < 0)
    if not len(crossing):
        return np.asarray(weights + step)
    stops = np.full(len(weights), np.inf)
    stops[crossing] = -weights[crossing] / step[crossing]
    lengths = np.append(np.sort(stops[crossing]), 1.0)[:, None]
    moves = np.where(lengths >= stops, -weights, lengths * step)
    values = moves @ slope + 0.5 * np.einsum("ij,ij->i", moves @ matrix, moves)
    return np.asarray(weights + moves[values.argmin()])
