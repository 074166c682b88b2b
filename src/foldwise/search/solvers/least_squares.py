"""Normal equations, and their solutions under many penalties."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve

from foldwise.core.arrays import Array
from foldwise.search.solvers.memory import row_blocks

# An eigendecomposition costs about as much as this many Cholesky factorisations.
FACTORISATIONS_PER_DECOMPOSITION = 12
# Eigenvalues are exact only relative to the largest; this leaves nine digits in the smallest.
WIDEST_SPECTRUM = 1e7
# Below this share of its diagonal entry, a pivot is mostly rounding.
SMALLEST_PIVOT = 1e-9


@dataclass(frozen=True)
class Centred:
    """A regression with its means taken out, or left in where there is no intercept."""

    X: Array
    x_mean: Array
    y: Array
    y_mean: float

    @classmethod
    def of(cls, X: Array, y: Array, fit_intercept: bool) -> Centred:
        if not fit_intercept:
            return cls(X, np.zeros(X.shape[1]), y, 0.0)
        return cls(X, X.mean(axis=0, dtype=float), y - y.mean(), float(y.mean()))

    def normal_equations(self) -> tuple[Array, Array]:
        """X'X and X'y, centred block by block so that X is never copied whole."""
        rows, columns = self.X.shape
        gram, moments = np.zeros((columns, columns)), np.zeros(columns)
        for block in row_blocks(rows, columns, fewest=2048):
            centred = self.X[block] - self.x_mean
            gram += centred.T @ centred
            moments += self.y[block] @ centred
        return gram, moments

    def intercept(self, coefficients: Array) -> float:
        return self.y_mean - float(self.x_mean @ coefficients)


def shifted_solutions(
    matrix: Array, target: Array, shifts: list[tuple[int, float]]
) -> Iterator[tuple[int, Array]]:
    """Solve (matrix + shift I) x = target for each (position, shift). No direction is dropped.

    One eigendecomposition serves the shifts for which it is accurate. The others each get a
    Cholesky factorisation, which is indifferent to the scale of the columns. A shift that leaves
    the matrix singular to rounding is not answered.
    """
    trace = np.trace(matrix)
    if sum(shift * WIDEST_SPECTRUM**2 > trace for _, shift in shifts) > (
        FACTORISATIONS_PER_DECOMPOSITION
    ):
        spectrum, basis = np.linalg.eigh(matrix)
        rotated = target @ basis
        left = []
        for position, shift in shifts:
            if (spectrum[0] + shift) * WIDEST_SPECTRUM > spectrum[-1] + shift:
                yield position, basis @ (rotated / (spectrum + shift))
            else:
                left.append((position, shift))
        shifts = left
        del basis
    diagonal = matrix.diagonal().copy()
    for position, shift in shifts:
        np.fill_diagonal(matrix, diagonal + shift)
        solution = _solve_definite(matrix, target)
        np.fill_diagonal(matrix, diagonal)
        if solution is not None:
            yield position, solution


def _solve_definite(matrix: Array, target: Array) -> Array | None:
    try:
        lower = np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return None
    if not (lower.diagonal() ** 2 > SMALLEST_PIVOT * matrix.diagonal()).all():
        return None
    return np.asarray(cho_solve((lower.T, False), target, check_finite=False))
