"""The rows of one fold, as a step of a pipeline sees them."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array
from sklearn.utils.multiclass import type_of_target

from foldwise.core.arrays import Array

FLOATS = [np.float64, np.float32]


class NotCovered(Exception):
    """A path cannot promise the plain fit's answer on these rows."""


@dataclass
class FoldData:
    """Rows to fit on, and queries to predict.

    A query is made on first use, so one that cannot be transformed fails where it would have in
    scikit-learn: in predicting, not in fitting.
    """

    X: Any
    y: Any
    queries: Sequence[Callable[[], Any]]
    fit_params: dict[str, Any] = field(default_factory=dict)
    _query_matrices: dict[int, Array] = field(default_factory=dict, init=False)

    def then(self, X: Any, transform: Callable[[Any], Any]) -> FoldData:
        """The fold behind a transformer that gave `X`."""
        queries = [cache(partial(_apply, transform, query)) for query in self.queries]
        return replace(self, X=X, queries=queries)

    def copied(self) -> FoldData:
        """A copy, for code that may write to its input, which other settings have yet to read."""
        return replace(self.then(_copy_of(self.X), _copy_of), y=_copy_of(self.y))

    @cached_property
    def matrix(self) -> Array:
        """X as dense, finite floats."""
        try:
            return np.asarray(check_array(self.X, dtype=FLOATS))
        except (TypeError, ValueError) as error:
            raise NotCovered("the rows are not dense, finite numbers") from error

    @cached_property
    def feature_names(self) -> Array | None:
        names = list(getattr(self.X, "columns", []))
        is_named = names and all(isinstance(name, str) for name in names)
        return np.array(names, dtype=object) if is_named else None

    def query_matrix(self, query: int) -> Array:
        if query not in self._query_matrices:
            rows = self.queries[query]()
            names = self.feature_names
            if names is not None and list(getattr(rows, "columns", names)) != list(names):
                raise ValueError("The feature names should match those that were fitted.")
            matrix = check_array(rows, dtype=FLOATS)
            if matrix.shape[1] != self.matrix.shape[1]:
                raise ValueError(
                    f"X has {matrix.shape[1]} features, but {self.matrix.shape[1]} were fitted."
                )
            self._query_matrices[query] = matrix
        return self._query_matrices[query]

    @cached_property
    def values(self) -> Array:
        """y as one column of finite numbers."""
        y = self._one_column()
        if y.dtype.kind not in "biuf" or not np.isfinite(y).all():
            raise NotCovered("the target is not finite numbers")
        return y.astype(float)

    @cached_property
    def labels(self) -> tuple[Array, Array]:
        """The sorted classes, and each row's position among them."""
        y = self._one_column()
        # Hashing is much quicker than the sort in np.unique, above all for text.
        codes, classes = pd.factorize(y, sort=True)
        if codes.min() < 0 or len(classes) < 2 or type_of_target(classes[:2]) != "binary":
            raise NotCovered("the target is not two or more classes")
        if classes.dtype.kind == "f" and (classes % 1 != 0).any():
            raise NotCovered("the target is continuous")
        return np.asarray(classes, dtype=y.dtype), codes

    def _one_column(self) -> Array:
        y = np.asarray(self.y)
        if y.shape != (row_count(self.X),):
            raise NotCovered("the target is not one value a row")
        return y


def row_count(data: Any) -> int:
    if hasattr(data, "shape"):
        return int(data.shape[0])
    return len(data if hasattr(data, "__len__") else np.asarray(data))


def take_rows(data: Any, rows: Array) -> Any:
    """Rows by position, from whatever scikit-learn's `indexable` lets through."""
    if data is None:
        return None
    if isinstance(data, np.ndarray) or hasattr(data, "tocsr"):
        return data[rows]
    if hasattr(data, "take"):
        return data.take(rows)
    return data[rows] if hasattr(data, "shape") else [data[row] for row in rows]


def _apply(transform: Callable[[Any], Any], query: Callable[[], Any]) -> Any:
    return transform(query())


def _copy_of(data: Any) -> Any:
    # copy() keeps an array's memory order, on which rounding depends; on a sparse matrix it would
    # share the values.
    return data.copy() if hasattr(data, "tocsr") else copy(data)
