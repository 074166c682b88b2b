"""Optimisers. Each keeps the state of one array, and turns its gradient into a step of size ~1."""

import numpy as np

from foldwise.core.arrays import Array

# A longer side of a matrix would cost more to rotate than the rotation gains.
LONGEST_ROTATED = 400
REFRESH_EVERY = 20


class Adam:
    """Kingma and Ba, 2015. `first` and `second` are the decay rates of the moments."""

    def __init__(self, like: Array, first: float = 0.9, second: float = 0.98) -> None:
        self.first, self.second, self.count = first, second, 0
        self.momentum, self.power = np.zeros_like(like), np.zeros_like(like)

    def step(self, gradient: Array) -> Array:
        self._advance(gradient)
        return self._normalised(gradient, self.momentum)

    def _advance(self, gradient: Array) -> None:
        self.count += 1
        # The offsets here keep idle units' moments out of the slow subnormal range.
        self.momentum += (1 - self.first) * (gradient + 1e-15 - self.momentum)

    def _normalised(self, gradient: Array, momentum: Array) -> Array:
        self.power += (1 - self.second) * (gradient * gradient + 1e-20 - self.power)
        unbiased = (1 - self.second**self.count) ** 0.5 / (1 - self.first**self.count)
        return np.asarray(unbiased * momentum / (np.sqrt(self.power) + 1e-8))


class Soap(Adam):
    """Adam in the eigenvectors of the gradients' row and column covariances (Vyas et al., 2025).

    On tables it needs far fewer steps than Adam, as their columns are strongly correlated.
    """

    def __init__(self, like: Array) -> None:
        super().__init__(like)
        sides = {axis: n for axis, n in enumerate(like.shape) if 1 < n <= LONGEST_ROTATED}
        self.covariances = {axis: np.zeros((n, n), like.dtype) for axis, n in sides.items()}
        self.bases = {axis: np.eye(n, dtype=like.dtype) for axis, n in sides.items()}

    def step(self, gradient: Array) -> Array:
        self._advance(gradient)
        for axis, covariance in self.covariances.items() if self.count % 2 == 0 else ():
            rows = gradient.T if axis else gradient
            covariance += 0.08 * (rows @ rows.T + 1e-20 - covariance)
            if self.count in (2, 6, 10) or self.count % REFRESH_EVERY == 0:
                self._refresh(axis)
        step = self._normalised(self._rotated(gradient), self._rotated(self.momentum))
        # Just after a refresh, the second moments may be far too small for some directions.
        step.clip(-1, 1, out=step)
        for axis, basis in self.bases.items():
            step = step @ basis.T if axis else basis @ step
        return step

    def _rotated(self, matrix: Array) -> Array:
        for axis, basis in self.bases.items():
            matrix = matrix @ basis if axis else basis.T @ matrix
        return matrix

    def _refresh(self, axis: int) -> None:
        """One round of power iteration follows the eigenvectors as they drift."""
        covariance, basis = self.covariances[axis], self.bases[axis]
        if self.count == 2:
            self.bases[axis] = np.linalg.eigh(covariance)[1][:, ::-1].copy()
            return
        moved = covariance @ basis
        order = np.argsort(-(moved * basis).sum(axis=0), kind="stable")
        self.power = self.power.take(order, axis)
        self.bases[axis] = np.linalg.qr((moved + 1e-12 * basis)[:, order])[0]
