"""A team's own Great Expectations suite (`--suite`), fitted to a table as foldwise reads it."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.core.errors import InputError
from foldwise.reading import TypedTable
from foldwise.runtime.cell_text import MARKERS, column_text
from foldwise.runtime.cells import ColumnSpec, find_columns
from foldwise.runtime.model import Model, SupervisedModel
from foldwise.steps.preprocessing.validation.expectations import (
    COLUMN_KEYS,
    Expectation,
    columns_of,
    is_given,
    title_of,
)
from foldwise.steps.preprocessing.validation.suite import bound_for, values_for

_ABOUT_TEXT = ("regex", "_lengths_", "like_pattern", "strftime", "parseable", "json_schema")
_ABOUT_TYPES = ("_of_type", "_type_list")
_BOUNDED_VALUES = ("_values_to_be_between", "_min_to_be_between", "_max_to_be_between")


def read_suite(path: Path) -> list[Expectation]:
    """The expectations of a suite that Great Expectations 1.x or 0.18 saved as JSON."""
    hint = "Give a suite as Great Expectations saves it, or one that 'check --save-suite' wrote."
    try:
        suite = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"The suite {path} cannot be read as JSON: {error}.", hint) from None
    try:
        parameters = suite.get("suite_parameters") or {}
        expectations = [_plain_expectation(each, parameters) for each in suite["expectations"]]
    except (AttributeError, KeyError, TypeError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else "its layout is another"
        raise InputError(f"{path} is no Great Expectations suite: {fault}.", hint) from None
    if not expectations:
        raise InputError(f"The suite {path} holds no expectation, so nothing could fail.", hint)
    return expectations


def _plain_expectation(stored: dict[str, Any], parameters: dict[str, Any]) -> Expectation:
    kwargs = {
        key: parameters[value["$PARAMETER"]] if "$PARAMETER" in _keys(value) else value
        for key, value in stored["kwargs"].items()
        # These say how to report, or which batch to read.
        if value is not None and key not in ("result_format", "catch_exceptions", "batch_id")
    }
    kind = stored.get("expectation_type") or stored["type"]
    expectation = {"type": kind.strip(), "kwargs": kwargs, "meta": {"source": "suite"}}
    if not all(isinstance(name, str) for name in columns_of(expectation)):
        raise TypeError
    return expectation


def _keys(value: Any) -> list[str]:
    return list(value) if isinstance(value, dict) else []


def bound_to(expectation: Expectation, columns: dict[str, ColumnSpec]) -> Expectation:
    """The expectation with the table's names, its values as the reader would give them, and the
    specs by which new rows are read.
    """
    kwargs, names = dict(expectation["kwargs"]), {}
    for name in columns_of(expectation):
        if (found := column_named(name, list(columns))) is None:
            raise InputError(
                f"The suite cannot be evaluated: it has {title_of(expectation)}, "
                f"and the table has no column '{name}'.",
                "Add the column, or take that expectation out of the suite.",
            )
        names[name] = found
    if names:
        kwargs |= {key: names[kwargs[key]] for key in COLUMN_KEYS if key in kwargs}
        if "column_list" in kwargs:
            kwargs["column_list"] = list(names.values())
    if names and "column" in kwargs:
        kwargs |= _typed_arguments(expectation["type"], kwargs, columns[kwargs["column"]].kept())
    read = dict.fromkeys([*names.values(), *in_condition(expectation, list(columns))])
    meta = {"source": "suite", "specs": [asdict(columns[name].kept()) for name in read]}
    return {"type": expectation["type"], "kwargs": kwargs, "meta": meta}


def suite_for_new_rows(
    path: Path | None, model: Model, first_rows: Callable[[], TypedTable]
) -> list[Expectation]:
    """The suite's expectations, but for those of a target that the rows lack.

    Columns that the model does not read are typed by what the `first_rows` hold.
    """
    if path is None:
        return []
    expectations, table = read_suite(path), first_rows()
    target = [model.target] if isinstance(model, SupervisedModel) else []
    present = find_columns(table.raw.columns, target)
    columns = {name: table.columns.get(name) or ColumnSpec(name, "text") for name in table.raw}
    columns |= {spec.name: spec for spec in (*model.columns, *(target if present else ()))}
    absent = [] if present else [spec.name for spec in target]
    return [
        bound_to(each, columns)
        for each in expectations
        if not any(column_named(name, absent) for name in _names_in(each))
    ]


def _names_in(expectation: Expectation) -> list[str]:
    named = expectation["kwargs"].get("column")
    return [*columns_of(expectation), *([named] if isinstance(named, str) else [])]


def column_named(name: str, names: list[str]) -> str | None:
    """The column that a suite's name means, whatever its case and padding."""
    place = find_columns(names, [ColumnSpec(name, "text")]).get(name)
    return None if place is None else names[place]


def in_condition(expectation: Expectation, names: list[str]) -> list[str]:
    """The columns that its `row_condition` may read."""
    condition = expectation["kwargs"].get("row_condition")
    return [name for name in names if name in str(condition)] if condition else []


def _typed_arguments(kind: str, kwargs: dict[str, Any], spec: ColumnSpec) -> dict[str, Any]:
    typed: dict[str, Any] = {}
    if isinstance(values := kwargs.get("value_set"), list) and spec.type != "empty":
        typed["value_set"] = [value for value in values_for(values, spec) if value is not None]
    if spec.type == "datetime" and kind.endswith(_BOUNDED_VALUES):
        for key in {"min_value", "max_value"}.intersection(kwargs):
            whole_day = key == "max_value" and not kwargs.get("strict_max")
            typed[key] = bound_for(kwargs[key], spec, to_end_of_day=whole_day)
    return typed


def cells_for(
    expectation: Expectation, name: str, typed: pd.DataFrame, raw: pd.DataFrame
) -> pd.Series:
    """The column as the expectation's author saw it.

    Patterns and lengths are about the text as written, and types about what pandas makes of that
    text. All else is about the typed values.
    """
    kind, values = expectation["type"], typed[name]
    about_types = kind.endswith(_ABOUT_TYPES)
    if not is_given(expectation) or not (about_types or any(part in kind for part in _ABOUT_TEXT)):
        return values
    cells = raw[name]
    if about_types and not pd.api.types.is_string_dtype(cells.dtype):
        return cells
    text = pd.Series(column_text(cells).to_numpy(zero_copy_only=False), cells.index, dtype=object)
    if about_types and values.dtype.kind == "M" and "datetime" in str(expectation["kwargs"]):
        return values.astype("datetime64[ns]")
    if about_types and values.dtype.kind == "f":
        with suppress(ValueError, TypeError):
            return pd.to_numeric(text.where(values.notna()))
    # A cell that holds something unreadable is still text to match.
    return text.where(values.notna() | ~text.fillna("").str.strip().isin(MARKERS), None)
