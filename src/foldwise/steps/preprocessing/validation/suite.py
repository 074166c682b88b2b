"""The expectations that the training rows suggest, and those of the user's constraints."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import pandas as pd

from foldwise.core.errors import InputError, listed
from foldwise.core.model_options import Constraint
from foldwise.core.shell import command
from foldwise.runtime.cell_text import UnclearCells
from foldwise.runtime.cells import ColumnSpec, typed_cells
from foldwise.steps.preprocessing.validation.expectations import (
    BETWEEN,
    HAS_ROWS,
    IN_SET,
    NOT_NULL,
    UNIQUE,
    Expectation,
)

MOST_LEVELS = 1_000
# The share of new rows that may depart from a derived expectation before it fails.
TOLERANCE = 0.1
# A new value is remarkable once it lies this many training ranges outside the training range.
RANGE_MARGIN = 0.5


def derived_expectations(typed: pd.DataFrame, columns: list[ColumnSpec]) -> list[Expectation]:
    """The most telling first: known categories, then ranges, then columns without blanks."""
    derived = [e for spec in columns for e in _derived_for(typed[spec.name], spec)]
    derived.sort(key=lambda expectation: (IN_SET, BETWEEN, NOT_NULL).index(expectation["type"]))
    return [{"type": HAS_ROWS, "kwargs": {"min_value": 1}, "meta": {"source": "derived"}}, *derived]


def _derived_for(values: pd.Series, spec: ColumnSpec) -> Iterator[Expectation]:
    def expect(kind: str, tolerance: float = TOLERANCE, **kwargs: Any) -> Expectation:
        kwargs = {"column": spec.name, **kwargs, "mostly": round(max(1 - tolerance, 0), 2)}
        return {"type": kind, "kwargs": kwargs, "meta": {"source": "derived"}}

    filled = values.count()
    if filled == 0:
        return
    if filled == len(values):
        yield expect(NOT_NULL)
    if spec.type == "number":
        low, high = float(values.min()), float(values.max())
        margin = RANGE_MARGIN * high - RANGE_MARGIN * low
        lowest = max(low - margin, 0.0) if low >= 0 else low - margin
        if max(-lowest, high + margin) < float("inf"):
            yield expect(BETWEEN, min_value=lowest, max_value=high + margin)
    if spec.type == "category" and len(counts := values.value_counts()) <= MOST_LEVELS:
        # Good and Turing: new values are about as common as those seen only once.
        unseen = float((counts == 1).sum() / filled)
        yield expect(IN_SET, TOLERANCE + 2 * unseen, value_set=sorted(counts.index))


def user_expectations(spec: ColumnSpec, constraint: Constraint) -> Iterator[Expectation]:
    """Each carries its column's spec, so that new rows can be checked on a column, such as an
    identifier, that the model does not read.
    """

    def expect(kind: str, **kwargs: Any) -> Expectation:
        meta = {"source": "user", "spec": asdict(spec)}
        return {"type": kind, "kwargs": {"column": spec.name, **kwargs}, "meta": meta}

    if constraint.not_null:
        yield expect(NOT_NULL)
    if constraint.unique:
        yield expect(UNIQUE)
    given = {"min_value": constraint.min, "max_value": constraint.max}
    stated = {key: value for key, value in given.items() if value is not None}
    if bounds := {key: bound_for(value, spec, key == "max_value") for key, value in stated.items()}:
        if len(bounds) == 2 and bounds["min_value"] > bounds["max_value"]:
            raise InputError(f"The constraint on '{spec.name}' has min above max.", "Swap them.")
        yield expect(BETWEEN, **bounds)
    if constraint.allowed is not None:
        yield expect(IN_SET, value_set=_allowed(constraint.allowed, spec))


def bound_for(value: float | str, spec: ColumnSpec, to_end_of_day: bool) -> Any:
    """A number, or a moment in ISO form. An upper bound that names only a day includes that day."""
    if spec.type not in ("number", "boolean", "datetime", "empty"):
        retyping = command("--type", f"{spec.name}=number")
        raise InputError(
            f"'{spec.name}' has a min or max constraint, but it is read as {spec.type}.",
            f"List its values under 'allowed', or set its type: {retyping}.",
        )
    if spec.type == "datetime":
        bound = pd.to_datetime(str(value), format="ISO8601", errors="coerce")
        if pd.notna(bound):
            if to_end_of_day and re.fullmatch(r"\d{4}-?\d\d-?\d\d", str(value).strip()):
                bound += pd.Timedelta(days=1, microseconds=-1)
            # Through the reader, which knows the zone that the column is kept in.
            return values_for([bound.isoformat()], spec)[0] or bound.tz_localize(None).isoformat()
    elif abs(bound := float(pd.to_numeric(value, errors="coerce"))) < float("inf"):
        return bound
    raise InputError(
        f"The constraint on '{spec.name}' cannot be bounded by {value!r}.",
        'Give a number, or for a date its ISO form, such as "2024-12-31".',
    )


def values_for(values: list[Any], spec: ColumnSpec) -> list[Any]:
    """The values as the reader would give them, had they been cells of the column; else None."""
    cells = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
    try:
        typed = pd.Series(typed_cells(cells, spec))
    except UnclearCells as error:
        raise InputError(
            f"A value that is expected of '{spec.name}' is unclear.", error.problem
        ) from None
    plain = pd.Timestamp.isoformat if spec.type == "datetime" else lambda value: value
    return [None if pd.isna(value) else plain(value) for value in typed.tolist()]


def _allowed(values: list[bool | float | str], spec: ColumnSpec) -> list[Any]:
    typed = values_for(values, spec)
    unfit = [repr(given) for given, value in zip(values, typed, strict=True) if value is None]
    if unfit or not typed:
        raise InputError(
            f"'{spec.name}' is read as {spec.type}, so these cannot be its allowed values: "
            f"{listed(unfit) or 'an empty list'}.",
            "List values as the column holds them. Blanks are allowed unless not_null is set.",
        )
    return typed
