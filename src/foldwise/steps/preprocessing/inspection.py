"""Validate the training rows, and look for leaks."""

from dataclasses import dataclass

import pandas as pd

from foldwise.core.findings import Finding
from foldwise.core.rows import Rows, Target
from foldwise.core.training import Training
from foldwise.runtime.cells import typed_rows
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.preprocessing.diagnostics import diagnose
from foldwise.steps.preprocessing.validation import (
    Validation,
    enforce_constraints,
    validate_training,
)


@dataclass(frozen=True)
class Inspection:
    validation: Validation
    findings: list[Finding]


def inspect_training(training: Training) -> Inspection:
    constraints = training.options.constraints
    table = _with_target(training.rows, training.target)
    validation = validate_training(table, training.columns, constraints, training.features)
    return Inspection(validation, [*validation.findings, *diagnose(training)])


def enforce_on_all_rows(dataset: Dataset) -> None:
    """The user's constraints are facts about the data, so they hold for held-out rows too."""
    training = dataset.training
    columns, constraints = training.columns, training.options.constraints
    enforce_constraints(dataset.constrained, columns, constraints)
    if dataset.problem.test is not None:
        enforce_constraints(_with_target(dataset.holdout, training.target), columns, constraints)


def _with_target(rows: Rows, target: Target) -> pd.DataFrame:
    if not target.classes:
        return pd.concat(
            [rows.table, pd.Series(rows.y, rows.table.index, name=target.name)], axis=1
        )
    labels = typed_rows(pd.DataFrame({target.name: target.classes}), [target.spec])
    return pd.concat([rows.table, labels.iloc[rows.y].set_axis(rows.table.index)], axis=1)
