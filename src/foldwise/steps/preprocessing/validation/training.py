"""Validation of the rows that a model is about to learn from."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from foldwise.core.errors import InputError, unknown_name
from foldwise.core.findings import Finding
from foldwise.core.model_options import Constraint
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.preprocessing.validation.breaches import Breaches
from foldwise.steps.preprocessing.validation.engine import Expectation, run_expectations
from foldwise.steps.preprocessing.validation.suite import derived_expectations, user_expectations

# Each costs about 10 ms, in training and again for each batch of new rows.
MOST_DERIVED = 200


@dataclass(frozen=True)
class Validation:
    """`suite` opens with `ExpectationSuite(**suite)`; `result` goes into validation.json."""

    suite: dict[str, Any]
    result: dict[str, Any]
    findings: list[Finding]


class BrokenConstraint(InputError):
    def __init__(self, problem: str, hint: str, result: dict[str, Any] | None = None) -> None:
        super().__init__(problem, hint)
        self.result = result or {}


def validate_training(
    typed: pd.DataFrame,
    columns: dict[str, ColumnSpec],
    constraints: dict[str, Constraint],
    features: list[str] | None = None,
) -> Validation:
    """Derive expectations for the features (by default, all of `typed`), add the user's, run them.

    A constraint on a column that `typed` lacks, such as the target, is only stored.
    """
    names = [name for name in columns if name in typed] if features is None else features
    derived = derived_expectations(typed, [columns[name] for name in names])
    expectations = _of_constraints(columns, constraints) + derived[:MOST_DERIVED]
    findings = []
    if len(derived) > MOST_DERIVED:
        message = (
            f"The table is wide, so the suite holds {MOST_DERIVED} of {len(derived):,} possible "
            "expectations, besides your constraints. Drift is still watched in every column."
        )
        findings.append(Finding("suite_limited", "note", message))
    suite = {"name": "foldwise", "expectations": expectations}
    return Validation(suite, _enforced(expectations, typed), findings)


def enforce_constraints(
    typed: pd.DataFrame, columns: dict[str, ColumnSpec], constraints: dict[str, Constraint]
) -> None:
    """Raise `BrokenConstraint` if a row breaks one of the user's constraints."""
    if expectations := _of_constraints(columns, constraints):
        _enforced(expectations, typed)


def _of_constraints(
    columns: dict[str, ColumnSpec], constraints: dict[str, Constraint]
) -> list[Expectation]:
    for name in constraints:
        if name not in columns:
            raise unknown_name("column", name, columns)
    return [e for name, rule in constraints.items() for e in user_expectations(columns[name], rule)]


def _enforced(expectations: list[Expectation], typed: pd.DataFrame) -> dict[str, Any]:
    applicable = [
        e for e in expectations if "column" not in e["kwargs"] or e["kwargs"]["column"] in typed
    ]
    result = run_expectations(applicable, typed)
    broken = []
    for entry in result["results"]:
        breaches = Breaches(entry["expectation_config"])
        if breaches.is_constraint and not entry["success"]:
            breaches.add_result(entry["result"], typed[breaches.column])
            broken.append(str(breaches))
    if broken:
        raise BrokenConstraint(
            f"The data breaks your constraints: {'; '.join(broken)}.",
            "Correct those rows, leave them out with --where, or change the problem file's "
            "[constraints].",
            result,
        )
    return result
