"""Validation of new rows, batch by batch, against the suite that is stored with a model."""

import gc
from typing import Self

import pandas as pd

from foldwise.core.findings import Finding, Severity
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.preprocessing.validation.breaches import Breaches, Columns, is_built_in
from foldwise.steps.preprocessing.validation.engine import run_expectations
from foldwise.steps.preprocessing.validation.expectations import (
    BETWEEN,
    IN_SET,
    NOT_NULL,
    Expectation,
    columns_of,
    is_about_table,
    is_given,
    is_required,
    is_row_by_row,
    specs_of,
)

DEPARTURES = {
    IN_SET: ("new_category", "The model treats such a value as unknown."),
    BETWEEN: ("out_of_range", "Training saw nothing like it; if it is common, check the unit."),
    NOT_NULL: ("new_blanks", "No training row was blank there; the model fills the blanks in."),
}
# Great Expectations leaves each batch in reference cycles, which would pile up over a long file.
ROWS_WORTH_COLLECTING = 10_000


class NewRowSuite:
    """The expectations that apply to new rows, sorted by how they are evaluated.

    A stored suite's expectations of the table's names and size describe the training table, so
    they are left out. Those in `given` all apply.
    """

    def __init__(self, stored: list[Expectation], given: list[Expectation] | None = None) -> None:
        self.expectations = [each for each in stored if not is_about_table(each)]
        self.expectations += [each for each in given or [] if each not in self.expectations]
        self.built_in = [is_built_in(each) for each in self.expectations]
        self.row_by_row = [is_row_by_row(each) for each in self.expectations]
        specs = [specs_of(each) for each in self.expectations]
        self.columns: list[ColumnSpec] = list({s.name: s for of in specs for s in of}.values())
        self.needs = [
            [spec.name for spec in of] or columns_of(each)
            for each, of in zip(self.expectations, specs, strict=True)
        ]

    @classmethod
    def for_few_rows(cls, stored: list[Expectation]) -> Self:
        """Without the expectations of a column's mean and the like, which a request cannot meet."""
        return cls([each for each in stored if is_built_in(each) or is_row_by_row(each)])


class SuiteCheck:
    """Nothing here stops a prediction: what departs from the suite becomes a finding.

    An expectation whose columns the rows lack is passed over. One that compares rows, such as
    uniqueness or a mean, has its columns held until the end.
    """

    def __init__(self, suite: NewRowSuite) -> None:
        self._suite = suite
        self._breaches = [Breaches(each) for each in suite.expectations]
        self._held: list[tuple[pd.DataFrame, pd.DataFrame]] = []
        self._deferred: list[int] = []
        self._header: list[str] = []
        # The columns that have held any value.
        self.filled: set[str] = set()

    def add(self, typed: pd.DataFrame, raw: pd.DataFrame) -> None:
        suite, columns = self._suite, Columns(typed)
        self.filled.update(name for name, count in columns.filled.items() if count)
        for_library, self._deferred = [], []
        for at, needs in enumerate(suite.needs):
            if not all(map(columns.filled.__contains__, needs)):
                continue
            if not suite.row_by_row[at]:
                self._deferred.append(at)
            elif suite.built_in[at]:
                self._breaches[at].add_values(columns)
            else:
                for_library.append(self._breaches[at])
        _ask_library(for_library, typed, raw)
        if self._deferred:
            names = list({name: None for at in self._deferred for name in suite.needs[at]})
            written = [] if all(suite.built_in[at] for at in self._deferred) else names
            self._held.append((typed[names], raw[written]))
            self._header = list(raw.columns)

    def merge(self, later: Self) -> None:
        for ours, theirs in zip(self._breaches, later._breaches, strict=True):
            ours.merge(theirs)
        self._held += later._held
        self.filled |= later.filled
        self._deferred, self._header = later._deferred, later._header

    def findings(self) -> list[Finding]:
        if self._held:
            self._evaluate_held()
        return [
            _finding(breaches)
            for breaches in self._breaches
            if breaches.fails or (breaches.count and not is_required(breaches.expectation))
        ]

    def _evaluate_held(self) -> None:
        typed, raw = (pd.concat(frames) for frames in zip(*self._held, strict=True))
        self._held, for_library = [], []
        for at in self._deferred:
            if self._suite.built_in[at]:
                self._breaches[at].add_values(Columns(typed[self._suite.needs[at]]))
            else:
                for_library.append(self._breaches[at])
        if for_library:
            names = {name: raw.get(name, False) for name in self._header}
            _ask_library(for_library, typed, pd.DataFrame(names, raw.index))


def _ask_library(asked: list[Breaches], typed: pd.DataFrame, raw: pd.DataFrame) -> None:
    if not asked:
        return
    result = run_expectations([breaches.expectation for breaches in asked], typed, raw)
    for breaches, entry in zip(asked, result["results"], strict=True):
        breaches.add_entry(entry)
    if len(typed) >= ROWS_WORTH_COLLECTING:
        gc.collect()


def _finding(breaches: Breaches) -> Finding:
    if is_required(breaches.expectation):
        broken = "suite" if is_given(breaches.expectation) else "constraint"
        message = f"The rows break your {broken}: {breaches}."
        return Finding("broken_constraint", "warning", message, breaches.columns)
    code, consequence = DEPARTURES[breaches.expectation["type"]]
    severity: Severity = "warning" if breaches.fails else "note"
    return Finding(code, severity, f"{breaches}. {consequence}", breaches.columns)
