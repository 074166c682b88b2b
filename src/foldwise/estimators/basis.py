"""The Gaussian basis. scikit-learn has the polynomial and B-spline ones."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from foldwise.estimators.common import Array, check_count, check_positive, new_rows


class GaussianBasis(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """φⱼ(x) = exp(−(x − μⱼ)² / 2h²), with the centres μ spread evenly over each column's range.

    h is `width` times the distance between centres. X (m, n) becomes (m, n × `n_centres`).

    >>> GaussianBasis(n_centres=2).fit_transform([[0], [1]]).round(2)
    array([[1.  , 0.61],
           [0.61, 1.  ]])
    """

    def __init__(self, n_centres: int = 10, width: float = 1.0) -> None:
        self.n_centres = n_centres
        self.width = width

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        check_count("n_centres", self.n_centres)
        check_positive("width", self.width)
        rows = validate_data(self, X, dtype=np.float64)
        low, high = rows.min(axis=0), rows.max(axis=0)
        self.centres_ = np.linspace(low, high, self.n_centres, axis=1)
        self.widths_ = self.width * np.where(high > low, high - low, 1) / max(self.n_centres - 1, 1)
        self._n_features_out = self.centres_.size
        return self

    def transform(self, X: ArrayLike) -> Array:
        offsets = (new_rows(self, X)[:, :, None] - self.centres_) / self.widths_[:, None]
        return np.asarray(np.exp(-(offsets**2) / 2).reshape(len(offsets), -1))
