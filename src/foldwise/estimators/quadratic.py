"""The least-squares cost in terms of XᵀX and Xᵀy, and the textbook ways to minimise it."""

import warnings

import numpy as np
from scipy import linalg

from foldwise.estimators.common import Array


class Quadratic:
    """J(θ) = ½ θᵀAθ − bᵀθ + ½ yy + Σ l1ⱼ |θⱼ|, with A = (XᵀX + λI)/m, b = Xᵀy/m, yy = yᵀy/m.

    `table` is [X y]. Columns are scaled so that A has a unit diagonal, which lets one learning
    rate suit them all. θ / `scales` is the answer in the columns' own units.
    """

    def __init__(self, table: Array, l1: float, l2: float) -> None:
        m, n = len(table), table.shape[1] - 1
        products = table.T @ table / m
        A = products[:n, :n] + l2 / m * np.eye(n)
        self.scales = np.where(np.diag(A) > 0, np.sqrt(np.diag(A)), 1.0)
        self.A = A / np.outer(self.scales, self.scales)
        self.b = products[:n, n] / self.scales
        self.yy = float(products[n, n])
        self.l1 = l1 / self.scales

    def __call__(self, theta: Array) -> tuple[float, Array]:
        """The cost and its gradient. At the corner of |θⱼ|, the slope that is nearest to zero."""
        slope = self.A @ theta - self.b
        cost = (theta @ (slope - self.b) + self.yy) / 2 + self.l1 @ np.abs(theta)
        corner = np.clip(-slope, -self.l1, self.l1)
        return float(cost), slope + np.where(theta == 0, corner, self.l1 * np.sign(theta))

    def normal_equation(self) -> Array:
        """θ = A⁻¹b, by the pseudo-inverse."""
        inverse, rank = linalg.pinvh(self.A, rtol=1e-12, return_rank=True)
        if rank < len(self.b):
            warnings.warn(
                f"XᵀX is singular to working precision (rank {rank} of {len(self.b)}), so the "
                "normal equation may miss the minimum. Use solver='svd', or penalty='l2'.",
                linalg.LinAlgWarning,
                stacklevel=4,
            )
        return np.asarray(inverse @ self.b)

    def safe_learning_rate(self) -> float:
        """One over the steepest curvature: with it, the cost never rises."""
        return 1 / max(float(linalg.eigvalsh(self.A)[-1]), 1.0)

    def coordinate_step(self, theta: Array, gradient: Array, _: int) -> Array:
        """Minimise over each θⱼ in turn. The soft threshold is what makes exact zeros."""
        theta = theta.copy()
        for j in np.flatnonzero((theta != 0) | (gradient != 0)):
            free = theta[j] + self.b[j] - self.A[j] @ theta
            theta[j] = max(free - self.l1[j], 0) + min(free + self.l1[j], 0)
        return self._slide(theta)

    def _slide(self, theta: Array) -> Array:
        """A short cut along the narrow valleys where coordinate steps would zigzag for ever.

        While no sign changes, J is a plain quadratic in the non-zero coefficients. Head for its
        minimum; where a coefficient reaches zero on the way, drop that one and go on.
        """
        while len(active := np.flatnonzero(theta)):
            now, A = theta[active], self.A[np.ix_(active, active)]
            slope = A @ now - self.b[active] + self.l1[active] * np.sign(now)
            move = -np.linalg.solve(A + 1e-11 * np.eye(len(A)), slope)
            if not (overshoot := -move / now * (self.l1[active] > 0)).max() > 1:
                theta[active] += move
                break
            theta[active] += move / overshoot.max()
            theta[active[overshoot.argmax()]] = 0
        return theta
