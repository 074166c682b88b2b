"""Limited-memory steps for many weights: L-BFGS, kept within an orthant under an L1 penalty."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from foldwise.core.arrays import Array
from foldwise.search.solvers.logistic_loss import LogLoss, Penalty, Point

REMEMBERED_STEPS = 12
# Up to here the covariance of the columns costs less than the steps that it saves.
MOST_COLUMNS_TO_WHITEN = 1200


class QuasiNewtonSteps:
    """Proposes L-BFGS steps, from a first Hessian of (curvature of outputs) x (column moments).

    An L1 penalty ties the steps to the axes, so it gets only the diagonal of that guess.
    """

    def __init__(self, loss: LogLoss, *, is_sparse: bool) -> None:
        self._loss = loss
        self._history: deque[tuple[Array, Array]] = deque(maxlen=REMEMBERED_STEPS)
        self._column_axes: Array | None = None
        self._output_axes = np.eye(loss.outputs)
        self._is_sparse = is_sparse
        if is_sparse or loss.columns > min(MOST_COLUMNS_TO_WHITEN, loss.rows):
            self._spread = loss.moments(whole=False)
        else:
            moments = loss.moments(whole=True)
            spread, self._column_axes = np.linalg.eigh(moments[:-1, :-1])
            self._spread = np.append(np.maximum(spread, 0), moments[-1, -1])
        self._spread += 1e-10 * np.median(self._spread) + 1e-30
        self._curvature = np.ones(loss.shape)

    def begin(self, point: Point) -> None:
        between = self._loss.output_curvature(point.weights)
        if self._is_sparse:
            of_outputs = between.diagonal()
        else:
            of_outputs, self._output_axes = np.linalg.eigh(between)
        self._curvature = np.outer(np.maximum(of_outputs, 1e-4 * of_outputs.max()), self._spread)

    def reset(self) -> None:
        self._history.clear()

    def update(self, step: Array, change: Array) -> None:
        self._history.append((step, change))

    def proposals(self, point: Point, penalty: Penalty) -> Iterator[Array]:
        """Weights to try, ever nearer to the point."""
        weights = point.weights
        slope = penalty.slope(weights, point.gradient)
        if not self._is_sparse:
            step = self._direction(slope, penalty.l2, None)
            yield from (weights + step / 2**halvings for halvings in range(30))
            return
        signs = np.where(weights == 0, -np.sign(slope), np.sign(weights))
        step = self._direction(slope, penalty.l2, signs != 0)
        signs *= penalty.l1 > 0
        for halvings in range(30):
            proposal = weights + step / 2**halvings
            yield np.where(proposal * signs < 0, 0.0, proposal)

    def _direction(self, slope: Array, l2: Array, is_free: Array | None) -> Array:
        """The two-loop recursion. History is of the loss alone, so it outlives the penalty."""
        pairs = []
        for step, change in self._history:
            change = change + l2 * step
            if is_free is not None:
                step, change = step * is_free, change * is_free
            if (curvature := np.vdot(step, change)) > 1e-30:
                pairs.append((step, change, curvature))
        direction, shares = -slope, []
        for step, change, curvature in reversed(pairs):
            shares.append(np.vdot(step, direction) / curvature)
            direction -= shares[-1] * change
        direction = self._guess(direction, l2)
        if pairs:
            _, change, curvature = pairs[-1]
            direction *= curvature / np.vdot(change, self._guess(change, l2))
        for (step, change, curvature), share in zip(pairs, reversed(shares), strict=True):
            direction += (share - np.vdot(change, direction) / curvature) * step
        return direction

    def _guess(self, vector: Array, l2: Array) -> Array:
        """The guessed Hessian's inverse times the vector."""
        if self._is_sparse:
            return np.asarray(vector / (self._curvature + l2))
        turned = self._output_axes.T @ vector
        if self._column_axes is not None:
            turned[:, :-1] = turned[:, :-1] @ self._column_axes
        turned /= self._curvature + l2
        if self._column_axes is not None:
            turned[:, :-1] = turned[:, :-1] @ self._column_axes.T
        return np.asarray(self._output_axes @ turned)
