"""Validate the rows, and look for leaks."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from foldwise.core.findings import Finding
from foldwise.core.rows import Rows, Target
from foldwise.core.training import Training
from foldwise.runtime.cells import ColumnSpec, typed_cells
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.preprocessing.diagnostics import diagnose
from foldwise.steps.preprocessing.reference import describe_reference
from foldwise.steps.preprocessing.validation.breaches import is_built_in
from foldwise.steps.preprocessing.validation.champion import Champion, validate_against
from foldwise.steps.preprocessing.validation.expectations import Expectation, is_given, result_of
from foldwise.steps.preprocessing.validation.training import (
    Validation,
    derive_suite,
    enforce_constraints,
    enforced,
    required_expectations,
    typed_for,
)


@dataclass(frozen=True)
class Inspection:
    validation: Validation
    findings: list[Finding]


def enforce_on_all_rows(dataset: Dataset) -> None:
    """Constraints and a given suite state facts about the data, so held-out rows meet them too."""
    training = dataset.training
    enforce_constraints(dataset.constrained, training.columns, training.options.constraints)
    required = _required(training)
    _enforce_given_suite(dataset, required)
    if dataset.problem.test is not None and (plain := list(filter(is_built_in, required))):
        enforced(plain, _with_target(dataset.holdout, training.target))


def inspect_training(training: Training) -> Inspection:
    """Derive the suite, run it on the training rows, and look for leaks."""
    table = _with_target(training.rows, training.target)
    suite, findings = _derive(training, table)
    result = enforced([each for each in suite["expectations"] if not is_given(each)], table)
    return Inspection(Validation(suite, result, findings), findings + diagnose(training))


def inspect_dataset(dataset: Dataset, champion: Champion | None = None) -> Inspection:
    """As `inspect_training`, with the results of a given suite.

    Where there is a champion, its suite is run in place of today's, which cannot fail on the rows
    that it was derived from.
    """
    training = dataset.training
    table = _with_target(training.rows, training.target)
    suite, findings = _derive(training, table)
    sources = ("user",) if champion else ("user", "derived")
    result = enforced([e for e in suite["expectations"] if e["meta"]["source"] in sources], table)
    entries = result["results"] + _enforce_given_suite(dataset, suite["expectations"])
    if champion:
        problem = dataset.problem
        sides = [training.rows] if problem.test is not None else [training.rows, dataset.holdout]
        dropped = {name.strip().casefold() for name in problem.drop}
        names = [name for name in training.rows.table if name.casefold() not in dropped]
        typed = pd.concat([side.table[names] for side in sides])
        target = table[training.target.name]
        compared, departures = validate_against(
            champion, typed, training.columns, target, training.options.accept_change
        )
        entries, findings = entries + compared["results"], findings + departures
    validation = Validation(suite, result_of(entries, result["meta"]), findings)
    return Inspection(validation, findings + diagnose(training))


def _required(training: Training) -> list[Expectation]:
    options = training.options
    return required_expectations(training.columns, options.constraints, options.suite)


def _derive(training: Training, table: pd.DataFrame) -> tuple[dict[str, Any], list[Finding]]:
    # A later run can then tell that a regression target has changed its unit.
    name = training.target.name
    measured = {} if training.target.classes else {name: ColumnSpec(name, "number")}
    target = describe_reference(table, measured, sampled=False)
    required = _required(training)
    return derive_suite(table, training.columns, required, training.features, target=target)


def _enforce_given_suite(dataset: Dataset, expectations: list[Expectation]) -> list[dict[str, Any]]:
    if dataset.checked is None:
        return []
    given = list(filter(is_given, expectations))
    return list(enforced(given, typed_for(given, dataset.checked), dataset.checked.raw)["results"])


def _with_target(rows: Rows, target: Target) -> pd.DataFrame:
    if not target.classes:
        return pd.concat(
            [rows.table, pd.Series(rows.y, rows.table.index, name=target.name)], axis=1
        )
    labels = pd.Series(typed_cells(list(target.classes), target.spec), name=target.name)
    return pd.concat([rows.table, labels.iloc[rows.y].set_axis(rows.table.index)], axis=1)
