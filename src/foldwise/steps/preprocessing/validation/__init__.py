"""A Great Expectations suite: derived from the training rows, joined by the user's constraints."""

from foldwise.steps.preprocessing.validation.engine import load_great_expectations
from foldwise.steps.preprocessing.validation.new_rows import SuiteCheck
from foldwise.steps.preprocessing.validation.training import (
    BrokenConstraint,
    Validation,
    enforce_constraints,
    validate_training,
)

__all__ = [
    "BrokenConstraint",
    "SuiteCheck",
    "Validation",
    "enforce_constraints",
    "load_great_expectations",
    "validate_training",
]
