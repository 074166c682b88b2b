"""Principal component analysis: the directions along which the rows vary most."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.estimators.common import Array, blocks, new_rows


class PrincipalComponents(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The eigenvectors of the covariance matrix, Var(X) a = λ a, largest λ first.

    `n_components` is a count, a cumulative ratio to reach (a float up to 1), or None for all.
    A fit on X (m, n) sets `components_` (k, n), their `explained_variance_` λ, the
    `contribution_ratio_` λ / Σλ and its running sum, `cumulative_ratio_`.

    >>> model = PrincipalComponents(0.9).fit([[0, 0], [1, 1.1], [2, 1.9], [3, 3]])
    >>> model.n_components_, model.contribution_ratio_.round(3)
    (1, array([0.999]))
    """

    def __init__(self, n_components: float | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        self.mean_ = rows.mean(axis=0)
        self.eigenvalues_, vectors = _eigenpairs(rows, self.mean_)
        k = self.n_components_ = self._count()
        # An eigenvector's sign is arbitrary: make its largest entry positive.
        largest = vectors[np.arange(k), np.abs(vectors[:k]).argmax(axis=1)]
        self.components_ = vectors[:k] * np.sign(largest)[:, None]
        self.explained_variance_ = self.eigenvalues_[:k]
        self.contribution_ratio_ = self.explained_variance_ / (self.eigenvalues_.sum() or 1)
        self.cumulative_ratio_ = self.contribution_ratio_.cumsum()
        self._n_features_out = k
        return self

    def components_for(self, ratio: float) -> int:
        """The fewest components whose cumulative ratio reaches `ratio`."""
        running = self.eigenvalues_.cumsum()
        return int(np.searchsorted(running, min(ratio, 1 - 1e-12) * running[-1])) + 1

    def transform(self, X: ArrayLike) -> Array:
        return np.asarray((new_rows(self, X) - self.mean_) @ self.components_.T)

    def inverse_transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return np.asarray(np.asarray(X) @ self.components_ + self.mean_)

    def _count(self) -> int:
        wanted, most = self.n_components, len(self.eigenvalues_)
        if wanted is None:
            return most
        if isinstance(wanted, Integral) and 1 <= wanted <= most:
            return int(wanted)
        if 0 < wanted <= 1:
            return self.components_for(wanted)
        raise ValueError(
            f"n_components is {wanted!r}; give a count from 1 to {most}, or a ratio up to 1."
        )


def _eigenpairs(X: Array, mean: Array) -> tuple[Array, Array]:
    """The covariance matrix's eigenvalues, falling, and its eigenvectors as rows."""
    m, n = X.shape
    if n > m:
        # The SVD gives the same pairs without forming a huge n × n matrix.
        _, singular_values, vectors = linalg.svd(X - mean, full_matrices=False)
        return singular_values**2 / (m - 1), vectors
    centred_blocks = (X[block] - mean for block in blocks(m, min(n, 256)))
    values, vectors = linalg.eigh(sum(part.T @ part for part in centred_blocks) / (m - 1))
    return np.maximum(values[::-1], 0), vectors.T[::-1]
