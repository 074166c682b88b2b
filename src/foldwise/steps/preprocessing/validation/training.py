"""Validation of the rows that a model is about to learn from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.core.errors import InputError, unknown_name
from foldwise.core.findings import Finding
from foldwise.core.model_options import Constraint
from foldwise.reading import TypedTable
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.preprocessing.validation.breaches import failures
from foldwise.steps.preprocessing.validation.engine import run_expectations
from foldwise.steps.preprocessing.validation.expectations import (
    Expectation,
    columns_of,
    is_given,
    is_required,
    specs_of,
    suite_of,
)
from foldwise.steps.preprocessing.validation.given_suite import bound_to, read_suite
from foldwise.steps.preprocessing.validation.suite import derived_expectations, user_expectations

# Each costs about 10 ms in Great Expectations.
MOST_DERIVED = 200
MOST_FAILURES_SHOWN = 10


@dataclass(frozen=True)
class Validation:
    """`suite` goes into the model and suite.json, and `result` into validation.json."""

    suite: dict[str, Any]
    result: dict[str, Any]
    findings: list[Finding]


class BrokenConstraint(InputError):
    def __init__(self, problem: str, hint: str, result: dict[str, Any] | None = None) -> None:
        super().__init__(problem, hint)
        self.result = result or {}


def derive_suite(
    typed: pd.DataFrame,
    columns: dict[str, ColumnSpec],
    required: list[Expectation],
    features: list[str] | None = None,
    **meta: Any,
) -> tuple[dict[str, Any], list[Finding]]:
    """The `required` expectations, then those derived for the features (by default, all)."""
    names = [name for name in columns if name in typed] if features is None else features
    derived = derived_expectations(typed, [columns[name] for name in names])
    findings = []
    if len(derived) > MOST_DERIVED:
        message = (
            f"The table is wide, so the suite holds {MOST_DERIVED} of {len(derived):,} possible "
            "expectations, besides your constraints. Drift is still watched in every column."
        )
        findings.append(Finding("suite_limited", "note", message))
    return suite_of(required + derived[:MOST_DERIVED], training_rows=len(typed), **meta), findings


def validate_training(
    typed: pd.DataFrame,
    columns: dict[str, ColumnSpec],
    constraints: dict[str, Constraint],
    features: list[str] | None = None,
) -> Validation:
    """Derive a suite, add the constraints and run it."""
    required = required_expectations(columns, constraints)
    suite, findings = derive_suite(typed, columns, required, features)
    return Validation(suite, enforced(suite["expectations"], typed), findings)


def required_expectations(
    columns: dict[str, ColumnSpec], constraints: dict[str, Constraint], suite: Path | None = None
) -> list[Expectation]:
    """Those of the constraints, then those of the suite file."""
    for name in constraints:
        if name not in columns:
            raise unknown_name("column", name, columns)
    stated = [e for n, rule in constraints.items() for e in user_expectations(columns[n], rule)]
    return stated + [bound_to(each, columns) for each in (read_suite(suite) if suite else [])]


def enforce_constraints(
    typed: pd.DataFrame, columns: dict[str, ColumnSpec], constraints: dict[str, Constraint]
) -> None:
    """Raise `BrokenConstraint` if a row breaks one of the user's constraints."""
    if expectations := required_expectations(columns, constraints):
        enforced(expectations, typed)


def typed_for(expectations: list[Expectation], table: TypedTable) -> pd.DataFrame:
    """The table's typed rows, with the identifiers that the expectations judge as their values."""
    return table.keeping(spec.name for each in expectations for spec in specs_of(each)).typed


def enforced(
    expectations: list[Expectation], typed: pd.DataFrame, raw: pd.DataFrame | None = None
) -> dict[str, Any]:
    """The result of the expectations whose columns `typed` has, unless a required one fails."""
    applicable = [e for e in expectations if all(name in typed for name in columns_of(e))]
    result = run_expectations(applicable, typed, raw)
    require_success(result, typed)
    return result


def require_success(result: dict[str, Any], typed: pd.DataFrame) -> None:
    broken = [each for each in failures(result, typed) if is_required(each.expectation)]
    if not broken:
        return
    of_suite = any(is_given(each.expectation) for each in broken)
    more = len(broken) - MOST_FAILURES_SHOWN
    raise BrokenConstraint(
        f"The data breaks your {'suite' if of_suite else 'constraints'}: "
        + "; ".join(map(str, broken[:MOST_FAILURES_SHOWN]))
        + (f"; and {more:,} more." if more > 0 else "."),
        "Correct those rows, leave them out with --where, or change "
        + ("the suite." if of_suite else "the problem file's [constraints]."),
        result,
    )
