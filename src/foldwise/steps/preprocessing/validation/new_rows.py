"""Validation of new rows, batch by batch, against the suite that is stored with a model."""

import gc
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding, Severity
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.preprocessing.validation.breaches import Breaches
from foldwise.steps.preprocessing.validation.engine import Expectation, run_expectations
from foldwise.steps.preprocessing.validation.suite import BETWEEN, IN_SET, NOT_NULL, UNIQUE

# The library leaves each batch in reference cycles, which would pile up over a long file.
CELLS_BETWEEN_COLLECTIONS = 3_000_000
DEPARTURES = {
    IN_SET: ("new_category", "The model treats such a value as unknown."),
    BETWEEN: ("out_of_range", "Training saw nothing like it; if it is common, check the unit."),
    NOT_NULL: ("new_blanks", "No training row was blank there; the model fills the blanks in."),
}


class SuiteCheck:
    """Nothing here stops a prediction: what departs from the suite becomes a finding."""

    def __init__(self, suite: dict[str, Any]) -> None:
        expectations = suite.get("expectations", [])
        self._breaches = [Breaches(e) for e in expectations if "column" in e["kwargs"]]
        self._rows = self._uncollected = 0
        self._hashes: dict[str, Array] = {}

    @property
    def constrained_columns(self) -> list[ColumnSpec]:
        specs = {b.column: b.expectation["meta"]["spec"] for b in self._breaches if b.is_constraint}
        return [ColumnSpec.from_dict(spec) for spec in specs.values()]

    def add(self, typed: pd.DataFrame) -> None:
        self._rows += len(typed)
        doubtful = [
            breaches
            for breaches in self._breaches
            if breaches.column in typed
            and not _plainly_met(breaches.expectation, typed[breaches.column])
        ]
        if not doubtful:
            return
        results = run_expectations([b.expectation for b in doubtful], typed)["results"]
        self._uncollected += len(typed) * len({breaches.column for breaches in doubtful})
        if self._uncollected > CELLS_BETWEEN_COLLECTIONS:
            gc.collect()
            self._uncollected = 0
        for breaches, entry in zip(doubtful, results, strict=True):
            values = typed[breaches.column]
            breaches.add_result(entry["result"], values)
            if breaches.expectation["type"] == UNIQUE:
                self._add_repeats_of_earlier_batches(breaches, values.dropna())

    def _add_repeats_of_earlier_batches(self, breaches: Breaches, values: pd.Series) -> None:
        hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
        earlier = self._hashes.get(breaches.column, np.empty(0, dtype=np.uint64))
        repeats = np.searchsorted(earlier, hashes, "right") > np.searchsorted(earlier, hashes)
        repeats &= ~values.duplicated(keep=False).to_numpy()  # Those are counted already.
        breaches.add(int(repeats.sum()), values[repeats])
        self._hashes[breaches.column] = np.sort(np.concatenate([earlier, hashes]), kind="stable")

    def findings(self) -> list[Finding]:
        return [self._finding(breaches) for breaches in self._breaches if breaches.count]

    def _finding(self, breaches: Breaches) -> Finding:
        if breaches.is_constraint:
            message = f"The rows break your constraint: {breaches}."
            return Finding("broken_constraint", "warning", message, [breaches.column])
        code, consequence = DEPARTURES[breaches.expectation["type"]]
        fails = 1 - breaches.count / self._rows < breaches.expectation["kwargs"]["mostly"]
        severity: Severity = "warning" if fails else "note"
        return Finding(code, severity, f"{breaches}. {consequence}", [breaches.column])


def _plainly_met(expectation: Expectation, values: pd.Series) -> bool:
    """Whether a glance settles a derived expectation.

    Most batches meet all of them, and Great Expectations would take as long to say so as reading,
    predicting and writing take together. It judges whatever is in doubt, and every constraint.
    """
    kind, kwargs = expectation["type"], expectation["kwargs"]
    if values.empty or expectation["meta"]["source"] == "user":
        return bool(values.empty)
    if kind == BETWEEN:
        return not (values.min() < kwargs["min_value"] or values.max() > kwargs["max_value"])
    if kind == IN_SET:
        return set(values.dropna().unique()).issubset(kwargs["value_set"])
    return kind == NOT_NULL and not values.hasnans
