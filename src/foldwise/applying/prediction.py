"""`foldwise predict`: apply a model to a file, batch by batch, and say what is odd in its rows."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.applying.drift import DriftCheck
from foldwise.applying.scorecard import Scorecard
from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.core.stopwatch import progress
from foldwise.reading import ReadOptions, read_batches
from foldwise.reading.writing import table_writer
from foldwise.runtime.model import Model, SupervisedModel
from foldwise.steps.preprocessing.validation import NewRowSuite, SuiteCheck

ROWS_BETWEEN_REPORTS = 500_000


@dataclass(frozen=True)
class Predicted:
    """What `foldwise predict --json` prints.

    `drift` is each column's largest shift, in about standard deviations. `scores` are by metric
    name, on `scored_rows` of the rows that hold the target.
    """

    rows: int
    model_uri: str
    output: str
    findings: list[Finding]
    drift: dict[str, float]
    scores: dict[str, float | None]
    scored_rows: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def predict_file(
    model: Model,
    model_uri: str,
    data: Path | pd.DataFrame,
    output: Path,
    options: ReadOptions,
    also_spare: Iterable[object] = (),
) -> Predicted:
    """Write the rows of `data` to `output`, as they were written, with the model's columns added.

    `output` may be neither `data` nor one of the files in `also_spare`.
    """
    expected = NewRowSuite(model.suite.get("expectations", []))
    suite, drift = SuiteCheck(expected), DriftCheck(model.reference)
    scorecard = Scorecard(model) if isinstance(model, SupervisedModel) else None
    wanted = {spec.name: spec for spec in expected.columns}
    if scorecard:
        wanted[scorecard.target.name] = scorecard.target.spec
    needed = {spec.name for spec in model.columns}
    optional = [spec for name, spec in wanted.items() if name not in needed]
    batches = read_batches(data, model.columns, model.layout, options, optional)
    rows, any_filled = 0, pd.Series(False, index=[spec.name for spec in model.columns])
    with table_writer(output, never_over=[data, *also_spare]) as write:
        for batch in batches:
            added = model.predict_typed(batch.typed)
            written = batch.as_written()
            renamed = names_that_give_way(written, added)
            write(pd.concat([written.rename(columns=renamed), added], axis=1))
            suite.add(batch.typed, batch.raw)
            drift.add(batch.typed)
            if scorecard:
                scorecard.add(batch, added)
            any_filled |= batch.typed[any_filled.index].notna().any()
            rows += len(added)
            if rows % ROWS_BETWEEN_REPORTS < len(added) < rows:
                progress.info(f"Predicted {rows:,} rows so far.")
        # The output takes its place only once nothing is left that could fail.
        findings = [
            *batch.findings,
            *_shape_findings(rows, list(any_filled.index[~any_filled]), renamed),
            *suite.findings(),
            *drift.findings(),
            *(scorecard.findings() if scorecard else []),
        ]
        scores, scored_rows = (scorecard.scores(), scorecard.rows) if scorecard else ({}, 0)
    return Predicted(rows, model_uri, str(output), findings, drift.sizes(), scores, scored_rows)


def names_that_give_way(raw: pd.DataFrame, added: pd.DataFrame) -> dict[str, str]:
    """New names for the input's columns that are called like the model's, so that none is lost."""
    taken, renamed = {*raw.columns, *added.columns}, {}
    for name in added.columns.intersection(raw.columns):
        renamed[name] = f"{name}_input"
        while renamed[name] in taken:
            renamed[name] += "_input"
        taken.add(renamed[name])
    return renamed


def _shape_findings(rows: int, blank: list[str], renamed: dict[str, str]) -> list[Finding]:
    findings = []
    if rows == 0:
        message = "The file has no rows, so the output holds the column names alone."
        findings.append(Finding("no_rows", "warning", message))
    elif blank:
        message = f"Blank in every row, so the predictions do without them: {listed(blank)}."
        findings.append(Finding("empty_column", "warning" if rows > 1 else "note", message, blank))
    if renamed:
        message = (
            "The input has columns named like the model's own. They are written as "
            f"{listed(renamed.values())}."
        )
        findings.append(Finding("renamed_input", "note", message, list(renamed)))
    return findings
