"""Findings about a table. A check is one small function from `Sample` to findings."""

from collections.abc import Callable, Iterable

from foldwise.core.findings import Finding
from foldwise.core.training import Training
from foldwise.steps.preprocessing.diagnostics.leaks import suspected_leaks
from foldwise.steps.preprocessing.diagnostics.sample import Sample
from foldwise.steps.preprocessing.diagnostics.scarcity import columns_empty_in_a_fold, rare_classes
from foldwise.steps.preprocessing.diagnostics.sorting import sorted_identifiers

__all__ = ["diagnose"]

CHECKS: tuple[Callable[[Sample], Iterable[Finding]], ...] = (
    suspected_leaks,
    rare_classes,
    columns_empty_in_a_fold,
    sorted_identifiers,
)


def diagnose(training: Training) -> list[Finding]:
    """Run every check on the training rows."""
    sample = Sample(training)
    return [finding for check in CHECKS for finding in check(sample)]
