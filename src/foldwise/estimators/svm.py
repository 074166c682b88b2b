"""The support vector machine, solved in its dual form."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import validate_data

from foldwise.estimators.common import (
    Array,
    blocks,
    check_choice,
    check_count,
    check_positive,
    highest_scoring,
    new_rows,
    one_vs_all,
    squared_lengths,
)
from foldwise.estimators.descent import warn_unconverged
from foldwise.estimators.kernel_rows import KernelRows
from foldwise.estimators.svm_dual import SvmDual, precision_for
from foldwise.estimators.svm_kernel import SvmKernel

CACHED_KERNEL_VALUES = 25_000_000


class NotSeparableError(ValueError):
    """A hard margin was asked for, and the classes overlap."""


class SupportVectorMachine(ClassifierMixin, BaseEstimator):
    """Maximises Σ aᵢ − ½ ΣΣ aᵢaⱼ tᵢtⱼ K(xᵢ, xⱼ), with 0 ≤ aᵢ ≤ C, Σ aᵢtᵢ = 0 and t = ±1.

    `C=inf` is the hard margin. `kernel` is `"linear"`, or `"rbf"`: exp(−‖x − x′‖² / 2σ²), where
    2σ² is by default the columns' total variance. More than two classes are one-vs-all.

    A fit sets `support_` (positions of the rows with a > 0), `support_vectors_`, `dual_coef_`
    (their a·t), `intercept_`, `margin_` = 1/‖w‖ and, for the linear kernel, `coef_` = w.

    >>> model = SupportVectorMachine(C=np.inf, kernel="linear").fit([[0], [2], [6]], [0, 0, 1])
    >>> model.support_, model.margin_.round(3)
    (array([1, 2]), array([2.]))
    """

    def __init__(
        self,
        C: float = 1.0,
        kernel: str = "rbf",
        sigma: float | None = None,
        max_iter: int = 200_000,
        tol: float = 1e-3,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.sigma = sigma
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._check_parameters()
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        self.classes_, Y = one_vs_all(labels)
        signs = np.where(Y.T, 1.0, -1.0)
        self.mean_ = rows.mean(axis=0)
        centred = rows - self.mean_
        self.sigma_ = float(self.sigma or np.sqrt(squared_lengths(centred).mean() / 2) or 1)
        if np.isinf(self.C):
            self._require_separable(centred, signs)

        kernel = SvmKernel(centred, self.kernel, 1 if self.kernel == "linear" else self._gamma())
        floats = min(len(rows) ** 2, max(CACHED_KERNEL_VALUES, 2 * len(rows)))
        memory: Array = np.empty(floats).view(precision_for(self.C, kernel.diagonal, self.tol))
        cached = KernelRows(kernel.rows, kernel.diagonal, memory)
        solutions = [self._solve_dual(cached, t) for t in signs]
        weights, self.offset_, norms, steps = map(np.array, zip(*solutions, strict=True))
        self.support_ = np.flatnonzero(weights.any(axis=0))
        self.support_vectors_, self.dual_coef_ = rows[self.support_], weights[:, self.support_]
        self.margin_ = 1 / np.sqrt(np.maximum(norms, 1e-300))
        self.n_iter_ = int(steps.max())
        self.intercept_ = self.offset_
        if self.kernel == "linear":
            self.coef_ = weights @ centred
            self.intercept_ = self.offset_ - self.coef_ @ self.mean_
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Σ aᵢtᵢ K(xᵢ, x) + b, which is ±1 on the margins."""
        rows, vectors = new_rows(self, X) - self.mean_, self.support_vectors_ - self.mean_
        if self.kernel == "linear":
            scores = rows @ self.coef_.T
        else:
            kernel = SvmKernel(vectors, "rbf", self._gamma())
            parts = (kernel.of(rows[block]) for block in blocks(len(rows), len(vectors)))
            scores = np.vstack([part @ self.dual_coef_.T for part in parts])
        scores += self.offset_
        return np.asarray(scores[:, 0] if len(self.classes_) == 2 else scores)

    def predict(self, X: ArrayLike) -> Array:
        scores = self.decision_function(X)
        return highest_scoring(self.classes_, scores)

    def _gamma(self) -> float:
        return 0.5 / self.sigma_**2

    def _solve_dual(self, kernel: KernelRows, t: Array) -> tuple[Array, float, float, int]:
        """β = a·t, b, ‖w‖² and the steps taken."""
        dual = SvmDual(kernel, t, np.minimum(t, 0), np.maximum(t, 0))
        if not dual.solve(self.C, self.tol, self.max_iter):
            warn_unconverged(self.max_iter, "Standardise the columns, lower C or raise max_iter.")
        return dual.beta, dual.offset, float(dual.beta @ (t - dual.residuals)), dual.steps

    def _require_separable(self, X: Array, signs: Array) -> None:
        """On overlapping classes the hard margin's dual grows without bound."""
        for t in signs:
            if self.kernel == "linear":
                # Is there any w, b with t (w·x + b) ≥ 1 in every row?
                sides = t[:, None] * np.column_stack([X / (X.std(0) + 1e-300), np.ones(len(X))])
                nothing, ones = np.zeros(sides.shape[1]), np.ones(len(X))
                separable = optimize.linprog(nothing, -sides, -ones, bounds=(None, None)).success
            else:
                # The RBF kernel can part any rows but identical ones.
                separable = not set(map(tuple, X[t > 0])) & set(map(tuple, X[t < 0]))
            if not separable:
                raise NotSeparableError(
                    "The classes overlap, so a hard margin has no solution. "
                    "Give a finite C for a soft margin."
                )

    def _check_parameters(self) -> None:
        check_choice("kernel", self.kernel, ("linear", "rbf"))
        check_positive("C", self.C)
        check_count("max_iter", self.max_iter)
        if self.sigma is not None:
            check_positive("sigma", self.sigma)
