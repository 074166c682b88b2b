"""What is odd in new rows' cells: departures from the suite, blanks, drift and gross changes."""

from collections.abc import Collection
from typing import Self

import pandas as pd

from foldwise.applying.drift import DriftCheck
from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.runtime.model import Model, SupervisedModel
from foldwise.steps.preprocessing.gross_changes import GrossCheck
from foldwise.steps.preprocessing.validation import NewRowSuite, SuiteCheck


class Monitor:
    """Watches batches of typed rows. The monitors of a table's parts merge into that of the whole.

    Distributions are not counted where `few_rows` says that there will be too few to test.
    """

    def __init__(self, model: Model, suite: NewRowSuite, few_rows: bool = False) -> None:
        reference = {} if few_rows else model.reference
        self.rows = 0
        self.drift, self._gross = DriftCheck(reference), GrossCheck(reference)
        self._suite = SuiteCheck(suite)
        self._needed = model.columns
        self._exposure = model.blend.exposure if isinstance(model, SupervisedModel) else None
        self._unexposed = 0

    def add(self, typed: pd.DataFrame, raw: pd.DataFrame) -> None:
        self.rows += len(typed)
        if self._exposure:
            self._unexposed += int((~(typed[self._exposure] >= 0)).sum())
        self._suite.add(typed, raw)
        self.drift.add(typed)
        self._gross.add(typed)

    def merge(self, later: Self) -> None:
        self.rows += later.rows
        self._unexposed += later._unexposed
        self._suite.merge(later._suite)
        self.drift.merge(later.drift)
        self._gross.merge(later._gross)

    def findings(self, accepted: Collection[str] = ()) -> list[Finding]:
        """`accepted` names the columns whose gross changes are meant."""
        findings = []
        blank = [spec.name for spec in self._needed if spec.name not in self._suite.filled]
        if self.rows == 0:
            findings.append(Finding("no_rows", "warning", "There are no rows to predict."))
        elif blank:
            message = f"Blank in every row, so the predictions do without them: {listed(blank)}."
            findings.append(
                Finding("empty_column", "warning" if self.rows > 1 else "note", message, blank)
            )
        if self._exposure and self._unexposed:
            message = (
                f"'{self._exposure}' is blank or negative in {self._unexposed:,} of the rows. "
                "It is the exposure, so they get no prediction."
            )
            findings.append(Finding("no_exposure", "warning", message, [self._exposure]))
        gross = self._gross.findings(accepted)
        return [*findings, *gross, *self._suite.findings(), *self.drift.findings()]
