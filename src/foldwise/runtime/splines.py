"""A spline basis for the columns that can bend."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from foldwise.runtime.predictors.spline import with_hats

MOST_BENT_COLUMNS = 60


class Splines(TransformerMixin, BaseEstimator):
    """Keep every column, and add degree-one B-splines on the quantiles of those with many values.

    Indicators get none, so the width grows with the measures alone.
    """

    def __init__(self, knots: int = 5) -> None:
        self.knots = knots

    def fit(self, X: NDArray[Any], y: Any = None) -> Self:
        ordered = np.sort(X[:: max(1, len(X) // 20_000)], axis=0)
        distinct = (np.diff(ordered, axis=0) > 0).sum(axis=0) + 1
        bent = np.argsort(-distinct, kind="stable")[:MOST_BENT_COLUMNS]
        at = np.linspace(0, len(ordered) - 1, self.knots + 2).astype(int)
        hats = [
            (column, *knots[k - 1 : k + 2])
            for column in np.sort(bent)
            for knots in [np.unique(ordered[at, column])]
            for k in range(1, len(knots) - 1)
        ]
        self.hats_ = np.array(hats).reshape(-1, 4)
        return self

    def transform(self, X: NDArray[Any]) -> NDArray[Any]:
        return with_hats(X, self.hats_)
