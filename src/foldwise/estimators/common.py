"""What the estimators share: input checks, class labels and distances."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

Array = NDArray[Any]
EPSILON = float(np.finfo(float).eps)


def check_choice(name: str, value: object, known: Collection[object]) -> None:
    if value not in known:
        raise ValueError(f"{name} is {value!r}; choose from {', '.join(map(repr, known))}.")


def check_count(name: str, value: Any) -> None:
    if not isinstance(value, Integral) or value < 1:
        raise ValueError(f"{name} is {value!r}; give a whole number of 1 or more.")


def check_positive(name: str, value: Any, or_zero: bool = False) -> None:
    if not isinstance(value, Real) or not (float(value) > 0 or (or_zero and value == 0)):
        raise ValueError(f"{name} is {value!r}; give {'0 or ' * or_zero}a positive number.")


def new_rows(estimator: Any, X: ArrayLike) -> Array:
    """Rows to predict or transform, checked against those that were fitted."""
    check_is_fitted(estimator)
    return np.asarray(validate_data(estimator, X, dtype=np.float64, reset=False))


def class_positions(y: Array) -> tuple[Array, Array]:
    """The distinct labels, and each row's position among them."""
    check_classification_targets(y)
    return np.unique(y, return_inverse=True)


def one_vs_all(y: Array) -> tuple[Array, Array]:
    """The labels, and a yes-or-no column for each. Two classes need only the second's column."""
    classes, positions = class_positions(y)
    if len(classes) < 2:
        raise ValueError("y holds only one class; give rows of at least two.")
    return classes, positions[:, None] == np.arange(len(classes) == 2, len(classes))


def highest_scoring(classes: Array, scores: Array) -> Array:
    """The labels that one-vs-all scores name: (m,) for two classes, else (m, classes)."""
    return np.asarray(classes[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(1)])


def squared_lengths(X: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", X, X))


def squared_distances(A: Array, B: Array) -> Array:
    """‖a − b‖² = ‖a‖² − 2a·b + ‖b‖² for each pair. Centre the rows first, or digits cancel."""
    distances = A @ (-2 * B.T)
    distances += squared_lengths(A)[:, None]
    distances += squared_lengths(B)
    return np.asarray(np.maximum(distances, 0, out=distances))


def blocks(rows: int, width: int, cells: int = 2**18) -> list[slice]:
    """Runs of rows whose (rows, width) scratch matrix stays in the processor's cache."""
    size = max(16, cells // max(width, 1))
    return [slice(start, start + size) for start in range(0, rows, size)]
