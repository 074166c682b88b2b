"""A Great Expectations suite: derived from the training rows, joined by the user's own."""

from foldwise.steps.preprocessing.validation.champion import Champion
from foldwise.steps.preprocessing.validation.engine import load_great_expectations
from foldwise.steps.preprocessing.validation.new_rows import NewRowSuite, SuiteCheck
from foldwise.steps.preprocessing.validation.table import validate_table
from foldwise.steps.preprocessing.validation.training import (
    BrokenConstraint,
    Validation,
    enforce_constraints,
    validate_training,
)

__all__ = [
    "BrokenConstraint",
    "Champion",
    "NewRowSuite",
    "SuiteCheck",
    "Validation",
    "enforce_constraints",
    "load_great_expectations",
    "validate_table",
    "validate_training",
]
