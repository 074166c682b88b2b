"""Run a pipeline's ColumnTransformer on a table that is turned into numbers once for all folds.

Checking and hashing a data frame's cells again in each fold takes longer than a linear model's
whole path. The matrices that come out are the real ColumnTransformer's, to the last bit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)

from foldwise.core.arrays import Array
from foldwise.search import checks
from foldwise.search.fold import NotCovered
from foldwise.search.settings import Estimator

# These read neither the names of the columns nor the target.
_NUMERIC_STEPS = (SimpleImputer, StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
_ONE_HOT = {
    "drop": checks.one_of(None, "first", "if_binary"),
    "sparse_output": checks.boolean,
    "handle_unknown": checks.one_of("error", "ignore", "infrequent_if_exist"),
    "min_frequency": checks.either(checks.one_of(None), checks.whole_from(1)),
    "max_categories": checks.either(checks.one_of(None), checks.whole_from(2)),
}
_IMPUTER = {
    "strategy": checks.one_of("mean", "median", "most_frequent", "constant"),
    "missing_values": lambda value: value is np.nan,
    "keep_empty_features": checks.boolean,
}


@dataclass(frozen=True)
class _Numbers:
    """Numeric columns and their steps. Rounding depends on `order`, the frame's memory order."""

    columns: slice
    steps: list[Estimator]
    order: Any

    def fitted(self, X: Array) -> tuple[Self, Array]:
        steps, block = clone(self.steps), np.array(X[:, self.columns], order=self.order)
        for step in steps:
            block = step.fit_transform(block)
        return replace(self, steps=steps), block

    def transform(self, X: Array) -> Array:
        block = np.array(X[:, self.columns], order=self.order)
        for step in self.steps:
            block = step.transform(block)
        return block


@dataclass(frozen=True)
class _Categories:
    """One column's one-hot encoding. The last of its `count` codes stands for a missing value.

    `indicators` has the output for each code, as (codes, outputs).
    """

    column: int
    count: int
    encoder: OneHotEncoder
    fills_with_mode: bool
    indicators: Any = None

    def fitted(self, X: Array) -> tuple[Self, Array]:
        encoder, sources = self.encoder, np.arange(self.count)
        counts = np.bincount(X[:, self.column].astype(int), minlength=self.count)
        if self.fills_with_mode:
            sources[-1] = counts[:-1].argmax()
            counts = np.bincount(sources, counts, self.count).astype(int)
        seen = np.flatnonzero(counts)
        is_rare = counts[seen] < (encoder.min_frequency or 0)
        if (most := encoder.max_categories) and most <= np.count_nonzero(~is_rare):
            is_rare[np.argsort(counts[seen], kind="stable")[: 1 - most]] = True
        indicators = seen[~is_rare, None] == sources
        if is_rare.any():
            takes_unseen = encoder.handle_unknown == "infrequent_if_exist"
            rare = ~indicators.any(axis=0) & (takes_unseen | (counts[sources] > 0))
            indicators = np.vstack([indicators, rare])
        drops_first = encoder.drop == "first" or (encoder.drop == "if_binary" and len(seen) == 2)
        fitted = replace(self, indicators=indicators[int(drops_first) :].T.copy())
        return fitted, fitted.transform(X)

    def transform(self, X: Array) -> Array:
        return np.asarray(self.indicators.take(X[:, self.column].astype(int), axis=0))


@dataclass
class CodedColumns(BaseEstimator):
    """Stands in for the ColumnTransformer, on the matrix that `coded_columns` gives with it."""

    parts: list[_Numbers | _Categories]

    def __sklearn_clone__(self) -> Self:
        return replace(self)

    def fit_transform(self, X: Array, y: Any = None) -> Array:
        fitted = [part.fitted(X) for part in self.parts]
        self.parts = [part for part, _ in fitted]
        return np.hstack([block for _, block in fitted], dtype=float)

    def transform(self, X: Array) -> Array:
        return np.hstack([part.transform(X) for part in self.parts], dtype=float)


def coded_columns(step: Estimator, X: Any, trains: Sequence[Array]) -> tuple[CodedColumns, Array]:
    """The stand-in for `step` and its matrix. Raises NotCovered where a fold's output could differ.

    `trains` has the training rows of each split.
    """
    _require(type(step) is ColumnTransformer and type(X) is pd.DataFrame and len(X) > 2)
    _require(X.columns.is_unique and X.columns.inferred_type == "string")
    _require(get_config()["transform_output"] == "default" and not step.transformer_weights)
    parts: list[_Numbers | _Categories] = []
    columns: list[Array] = []
    for transformer, names in _branches(step, X):
        steps = [] if transformer == "passthrough" else [transformer]
        steps = [each for _, each in transformer.steps] if type(transformer) is Pipeline else steps
        # set_output would give later steps a frame, and has no public getter.
        _require(not any(hasattr(each, "_sklearn_output_config") for each in [step, *steps]))
        if steps and type(steps[-1]) is OneHotEncoder:
            for name in names:
                codes, part = _coded(X[name], len(columns), steps, trains)
                parts.append(part)
                columns.append(codes)
        else:
            _require(all(type(each) in _NUMERIC_STEPS for each in steps))
            sample = X.take([0, 1, 2]).loc[:, names]
            _require(all(dtype in (np.float64, np.int64) for dtype in sample.dtypes))
            block = X.loc[:, names].to_numpy(float)
            if steps and _is_imputer(steps[0]) and np.isfinite(block).all():
                steps = steps[1:]
            order = "F" if np.asarray(sample, dtype=float).flags.f_contiguous else "C"
            parts.append(_Numbers(slice(len(columns), len(columns) + len(names)), steps, order))
            columns.extend(block.T)
    _require(bool(parts) and _is_dense(parts, len(columns), step.sparse_threshold))
    return CodedColumns(parts), np.column_stack(columns).astype(float, copy=False)


def _branches(step: ColumnTransformer, X: pd.DataFrame) -> list[tuple[Estimator, list[str]]]:
    """Each transformer that has an output, with the names of its columns."""
    branches = []
    for _, transformer, chosen in step.transformers:
        chosen = chosen(X) if type(chosen) is make_column_selector else chosen
        _require(isinstance(chosen, list | pd.Index | np.ndarray))
        _require(all(isinstance(name, str) and name in X for name in chosen))
        branches.append((transformer, list(chosen)))
    used = {name for _, names in branches for name in names}
    branches.append((step.remainder, [name for name in X if name not in used]))
    return [(each, names) for each, names in branches if names and each != "drop"]


def _coded(
    cells: pd.Series, column: int, steps: list[Estimator], trains: Sequence[Array]
) -> tuple[Array, _Categories]:
    """The cells as positions among their sorted values, and how to encode those."""
    *imputers, encoder = steps
    _require(checks.covers(encoder, _ONE_HOT))
    _require(not (encoder.drop and (encoder.min_frequency or encoder.max_categories)))
    values = np.asarray(cells)
    is_text = pd.api.types.infer_dtype(values) == "string"
    _require(is_text or (isinstance(cells.dtype, np.dtype) and values.dtype.kind in "bi"))
    codes, distinct = pd.factorize(values, sort=True)
    # scikit-learn tells None from NaN.
    _require(all(isinstance(value, float) for value in values[codes < 0]))
    fills_with_mode = False
    if imputers:
        imputer, is_filled = imputers[0], codes >= 0
        _require(is_text and len(imputers) == 1 and _is_imputer(imputer, fill_value=True))
        _require(all(is_filled[train].any() for train in trains))
        if not (fills_with_mode := imputer.strategy == "most_frequent"):
            fill = "missing_value" if imputer.fill_value is None else imputer.fill_value
            _require(imputer.strategy == "constant" and isinstance(fill, str))
            codes, distinct = pd.factorize(np.where(is_filled, values, fill), sort=True)
    codes[codes < 0] = len(distinct)
    if encoder.handle_unknown == "error" or encoder.drop:
        # An unseen category would raise or warn.
        kinds = np.count_nonzero(np.bincount(codes))
        _require(all(np.count_nonzero(np.bincount(codes[train])) == kinds for train in trains))
    return codes, _Categories(column, len(distinct) + 1, encoder, fills_with_mode)


def _is_imputer(step: Estimator, *, fill_value: bool = False) -> bool:
    """Whether the step does nothing but replace NaN."""
    accepts = {**_IMPUTER, "fill_value": lambda value: fill_value or value is None}
    return type(step) is SimpleImputer and checks.covers(step, accepts)


def _is_dense(parts: list[_Numbers | _Categories], columns: int, threshold: float) -> bool:
    """Whether the output is sure to be dense enough for ColumnTransformer not to make it sparse."""
    encoded = [part for part in parts if isinstance(part, _Categories)]
    if not any(part.encoder.sparse_output for part in encoded):
        return True
    numbers = columns - len(encoded)
    filled = numbers + sum(part.encoder.drop is None for part in encoded)
    return filled >= threshold * (numbers + sum(part.count for part in encoded))


def _require(is_met: bool) -> None:
    if not is_met:
        raise NotCovered("the ColumnTransformer does more than impute, scale and one-hot encode")
