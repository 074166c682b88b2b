"""Findings about a table. A check is one small function from `Evidence` to findings."""

from collections.abc import Callable, Iterable

from foldwise.dataset import Training
from foldwise.diagnostics.evidence import Evidence
from foldwise.diagnostics.exclusion import usable_columns
from foldwise.diagnostics.leaks import suspected_leaks
from foldwise.diagnostics.scarcity import columns_empty_in_a_fold, rare_classes
from foldwise.diagnostics.structure import (
    repeated_entities,
    rows_in_time_order,
    sorted_identifiers,
)
from foldwise.findings import Finding

__all__ = ["diagnose", "usable_columns"]

CHECKS: tuple[Callable[[Evidence], Iterable[Finding]], ...] = (
    suspected_leaks,
    rare_classes,
    columns_empty_in_a_fold,
    sorted_identifiers,
    repeated_entities,
    rows_in_time_order,
)


def diagnose(training: Training) -> list[Finding]:
    """Run every check on the training rows."""
    evidence = Evidence(training)
    return [finding for check in CHECKS for finding in check(evidence)]
