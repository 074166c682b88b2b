"""Step 3: validate the training rows, look for leaks, and lay out the unfitted encoders."""

from dataclasses import dataclass

import pandas as pd

from foldwise.dataset import Dataset, Rows, Training
from foldwise.diagnostics import diagnose
from foldwise.findings import Finding
from foldwise.runtime.cells import typed_rows
from foldwise.runtime.features import Encoder
from foldwise.target import Target
from foldwise.validation import Validation, enforce_constraints, validate_training


@dataclass(frozen=True)
class Inspection:
    validation: Validation
    findings: list[Finding]


def default_encoders(training: Training) -> dict[str, Encoder]:
    """The unfitted preprocessors, by the names that families ask for. Each fold fits its own."""
    columns, task = [training.columns[name] for name in training.features], training.target.task
    return {
        "linear": Encoder(columns, "linear", task),
        "smooth": Encoder(columns, "smooth", task),
        "trees": Encoder(columns, "trees", task, indicators=8, means_from=4),
        "forest": Encoder(columns, "linear", task, indicators=8, means_from=4),
    }


def inspect_training(training: Training) -> Inspection:
    constraints = training.problem.constraints
    table = _with_target(training.rows, training.target)
    validation = validate_training(table, training.columns, constraints, training.features)
    return Inspection(validation, [*validation.findings, *diagnose(training)])


def enforce_on_all_rows(dataset: Dataset) -> None:
    """The user's constraints are facts about the data, so they hold for held-out rows too."""
    training = dataset.training
    columns, constraints = training.columns, training.problem.constraints
    enforce_constraints(dataset.constrained, columns, constraints)
    if training.problem.test is not None:
        enforce_constraints(_with_target(dataset.holdout, training.target), columns, constraints)


def _with_target(rows: Rows, target: Target) -> pd.DataFrame:
    if not target.classes:
        return pd.concat(
            [rows.table, pd.Series(rows.y, rows.table.index, name=target.name)], axis=1
        )
    labels = typed_rows(pd.DataFrame({target.name: target.classes}), [target.spec])
    return pd.concat([rows.table, labels.iloc[rows.y].set_axis(rows.table.index)], axis=1)
