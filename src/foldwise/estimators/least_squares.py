"""Linear regression by least squares, with ridge and lasso penalties."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import validate_data

from foldwise.estimators.common import (
    EPSILON,
    Array,
    check_choice,
    check_count,
    check_positive,
    new_rows,
)
from foldwise.estimators.descent import descend, gradient_step
from foldwise.estimators.quadratic import Quadratic

SMOOTH_SOLVERS = ("auto", "svd", "normal", "gradient_descent", "coordinate_descent")
SOLVERS = {None: SMOOTH_SOLVERS, "l2": SMOOTH_SOLVERS, "l1": ("auto", "coordinate_descent")}


class CollinearityWarning(linalg.LinAlgWarning):
    """Some columns repeat what others say, so many coefficients fit equally well."""


class LeastSquares(RegressorMixin, BaseEstimator):
    """ŷ = θ₀ + Xθ, minimising J = (1/2m) ‖ŷ − y‖² + penalty, for X (m, n) and y (m,).

    `penalty="l2"` adds (λ/2m) ‖θ‖², so that θ = (XᵀX + λL)⁻¹Xᵀy; `"l1"` adds λ ‖θ‖₁. In both,
    λ is `strength`, and equals scikit-learn's `alpha`. θ₀ is never penalised. `solver="auto"` is
    `"svd"`, or `"coordinate_descent"` for L1; the others are `"normal"` and `"gradient_descent"`.

    A fit sets `coef_`, `intercept_` and `cost_history_`. Unpenalised, it also sets `rank_`,
    `standard_errors_`, `intercept_standard_error_` and `noise_variance_`, which is the
    maximum-likelihood estimate ‖ŷ − y‖²/m.

    >>> model = LeastSquares().fit([[0], [1], [2]], [1, 3, 5])
    >>> model.predict([[10]]).round(6)
    array([21.])
    """

    def __init__(
        self,
        penalty: str | None = None,
        strength: float = 1.0,
        solver: str = "auto",
        fit_intercept: bool = True,
        learning_rate: float | None = None,
        max_iter: int = 10_000,
        tol: float = 1e-9,
    ) -> None:
        self.penalty = penalty
        self.strength = strength
        self.solver = solver
        self.fit_intercept = fit_intercept
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._check_parameters()
        rows, target = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        m, n = rows.shape
        # Centring takes θ₀ out of the problem, and so out of the penalty.
        table = np.empty((m, n + 1), order="F")
        table[:, :n], table[:, n] = rows, target
        means = np.zeros(n + 1)
        if self.fit_intercept:
            # A rounded mean would leave a constant column with a trace that looks like data.
            means = np.where(np.ptp(table, axis=0) == 0, table[0], table.mean(axis=0))
        table -= means

        strength = self.strength if self.penalty else 0.0
        l1, l2 = (strength, 0.0) if self.penalty == "l1" else (0.0, strength)
        by_svd = self.solver in ("auto", "svd") and not l1
        if not by_svd:
            self.coef_, self.cost_history_ = self._from_products(Quadratic(table, l1, l2))
        if by_svd or not strength:
            R, z = _triangular(table)
            theta = _ridge(R, z, l2) if l2 else self._unpenalised(R, z, means[:n], m)
            if by_svd:
                cost = (np.sum((R @ theta - z) ** 2) + l2 * theta @ theta) / (2 * m)
                self.coef_, self.cost_history_ = theta, np.array([cost])
        self.intercept_ = float(means[n] - means[:n] @ self.coef_)
        self.n_iter_ = max(1, len(self.cost_history_) - 1)
        return self

    def predict(self, X: ArrayLike) -> Array:
        return np.asarray(new_rows(self, X) @ self.coef_ + self.intercept_)

    def _unpenalised(self, R: Array, z: Array, means: Array, m: int) -> Array:
        """θ = V S⁻¹ Uᵀz, with the covariance σ² (XᵀX)⁻¹ = σ² V S⁻² Vᵀ."""
        # A cell's rounding error goes with its size before centring. On columns of that unit
        # length, only rounding can make a singular value tiny; the user's units cannot.
        lengths = np.sqrt(np.sum(R**2, axis=0) + m * means**2)
        lengths[lengths == 0] = 1
        U, s, Vt = linalg.svd(R / lengths, full_matrices=False, check_finite=False)
        real = s > 10 * EPSILON * max(len(means), np.sqrt(m))
        root = Vt[real].T / s[real] / lengths[:, None]
        theta = root @ (U[:, real].T @ z)

        self.rank_ = int(real.sum())
        if self.rank_ < len(theta):
            warnings.warn(
                f"The {len(theta)} columns are collinear or constant (rank {self.rank_}), so this "
                "is one of many equally good solutions. Drop columns, or set penalty='l2'.",
                CollinearityWarning,
                stacklevel=3,
            )
        squared_error = float(np.sum((R @ theta - z) ** 2))
        freedom = m - self.rank_ - self.fit_intercept
        # Coefficients that the data does not pin down have no standard errors.
        variance = squared_error / freedom if freedom > 0 and self.rank_ == len(theta) else np.nan
        self.noise_variance_ = squared_error / m
        self.standard_errors_ = np.sqrt(variance * np.sum(root**2, axis=1))
        spread = self.fit_intercept / m + np.sum((means @ root) ** 2)
        self.intercept_standard_error_ = float(np.sqrt(variance * spread))
        return np.asarray(theta)

    def _from_products(self, cost: Quadratic) -> tuple[Array, Array]:
        """The solvers that need only XᵀX and Xᵀy."""
        if self.solver == "normal":
            theta = cost.normal_equation()
            return theta / cost.scales, np.array([cost(theta)[0]])
        if self.solver == "gradient_descent":
            step = gradient_step(self.learning_rate or cost.safe_learning_rate())
        else:
            step = cost.coordinate_step
        start = np.zeros(len(cost.scales))
        theta, costs = descend(cost, step, start, self.max_iter, self.tol * np.sqrt(cost.yy))
        return theta / cost.scales, costs

    def _check_parameters(self) -> None:
        check_choice("penalty", self.penalty, SOLVERS)
        check_choice("solver", self.solver, SOLVERS[self.penalty])
        check_positive("strength", self.strength, or_zero=True)
        check_count("max_iter", self.max_iter)
        if self.learning_rate is not None:
            check_positive("learning_rate", self.learning_rate)


def _triangular(table: Array) -> tuple[Array, Array]:
    """[X y] = Q [R z]. Then ‖Xθ − y‖ = ‖Rθ − z‖, in n + 1 rows at most. Overwrites `table`."""
    # LAPACK's recursive QR is several times quicker on tall matrices than `linalg.qr`.
    packed, _, _ = linalg.lapack.dgeqrt(min(32, *table.shape), table, overwrite_a=True)
    triangle = np.triu(packed[: table.shape[1]])
    return triangle[:, :-1], triangle[:, -1]


def _ridge(R: Array, z: Array, strength: float) -> Array:
    """θ = V diag(s / (s² + λ)) Uᵀz."""
    U, s, Vt = linalg.svd(R, full_matrices=False, check_finite=False)
    return np.asarray(Vt.T @ (s / (s**2 + strength) * (U.T @ z)))
