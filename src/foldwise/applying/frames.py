"""Predictions for rows in memory: `load_model(name).predict(frame)`, and a server's requests."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.applying.forecasting import forecast_rows
from foldwise.applying.monitor import Monitor
from foldwise.applying.reasons import Explainer
from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.core.stopwatch import progress
from foldwise.reading import NewRows
from foldwise.runtime.cell_text import UnclearCells
from foldwise.runtime.cells import ColumnSpec, MissingColumns, find_columns
from foldwise.runtime.forecasting.model import ForecastModel
from foldwise.runtime.frames import as_frame
from foldwise.runtime.model import Model, SupervisedModel
from foldwise.steps.preprocessing.gross_changes import FEWEST_ROWS
from foldwise.steps.preprocessing.reference import sample_rows
from foldwise.steps.preprocessing.validation import NewRowSuite
from foldwise.tracking import models
from foldwise.tracking.provenance import Provenance, provenance
from foldwise.tracking.workspace import Workspace


@dataclass(frozen=True, repr=False, eq=False)
class LoadedModel:
    """A model, and where it comes from."""

    model: Model
    uri: str = ""
    origin: Provenance | None = None

    def __repr__(self) -> str:
        origin = self.origin
        title = f"{origin.name}, version {origin.version}" if origin and origin.name else self.uri
        return f"<foldwise model {title}: {len(self.model.columns):,} columns>"

    def predict(self, frame: Any, reasons: int = 0) -> pd.DataFrame:
        """The columns that `foldwise predict` adds, on the frame's index.

        `frame` is a pandas, Polars or Arrow table. Warnings about its cells go to the `foldwise`
        logger.
        """
        added, findings = self.predict_with_findings(frame, reasons)
        for finding in findings:
            if finding.severity != "note":
                progress.warning(finding.message)
        return added

    def predict_with_findings(
        self, cells: Any, reasons: int = 0
    ) -> tuple[pd.DataFrame, list[Finding]]:
        cells = cells if isinstance(cells, dict) else _as_frame(cells)
        explainer = self._explainer if reasons > 0 else None
        typed, findings = self.read(cells)
        if isinstance(self.model, ForecastModel):
            rows, notes = forecast_rows(self.model, typed)
            return rows, findings + notes
        added = self.model.predict_typed(typed)
        if explainer:
            added = pd.concat([added, explainer.reasons(typed, reasons)], axis=1)
        return added, findings

    def read(
        self, cells: dict[str, list[Any]] | pd.DataFrame, boxed: bool = False
    ) -> tuple[pd.DataFrame, list[Finding]]:
        """The typed rows, and the findings that `foldwise predict` gives for such cells.

        Rows that are too few to test for drift may come `boxed`.
        """
        specs, suite = self.model.columns_to_read(cells), self._suite
        if suite.columns:
            needed = {spec.name for spec in specs}
            found = find_columns(cells, [*specs, *suite.columns])
            specs = [*specs, *(s for s in suite.columns if s.name in found.keys() - needed)]
        rows = NewRows(specs)
        try:
            columns, index = rows.typed_columns(cells)
        except MissingColumns as error:
            problem = f"The rows lack these columns: {listed(error.names)}."
            raise InputError(problem, "Add them; cells may be left blank.") from None
        except UnclearCells as error:
            raise InputError(error.problem, error.hint) from None
        if isinstance(cells, dict):
            index = pd.RangeIndex(1, len(index) + 1)
        typed = _boxed(columns, index) if boxed else pd.DataFrame(columns, index, copy=False)
        if not self.model.independent_rows:
            return typed, rows.findings()
        monitor = Monitor(self.model, suite, few_rows=len(typed) < FEWEST_ROWS)
        monitor.add(typed, typed if all(suite.built_in) else _as_written(cells, specs, typed.index))
        return typed, [*rows.findings(), *monitor.findings()]

    @cached_property
    def is_quick(self) -> bool:
        """Whether a few rows take only moments, and may share a call with others."""
        return isinstance(self.model, SupervisedModel) and all(self._suite.built_in)

    def warm_up(self) -> None:
        """Predict once, which unpacks the model and shows that it works."""
        if self.model.independent_rows:
            self.model.predict_typed(sample_rows(self.model.reference, self.model.columns)[:2])

    @cached_property
    def _suite(self) -> NewRowSuite:
        return NewRowSuite.for_few_rows(self.model.suite.get("expectations", []))

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.model)


def _boxed(columns: dict[str, Any], index: pd.Index) -> pd.DataFrame:
    """Typed cells as one block of objects. For one row, making a column of each type and reading
    it back takes as long as the model does.
    """
    cells = np.empty((len(index), len(columns)), dtype=object)
    for place, values in enumerate(columns.values()):
        if not isinstance(values, np.ndarray):
            values = [np.nan if text is None else text for text in pa.array(values).to_pylist()]
        elif values.dtype.kind == "M":
            values = list(values)
        cells[:, place] = values
    return pd.DataFrame(cells, index, _header(*columns), dtype=object, copy=False)


@lru_cache(maxsize=16)
def _header(*names: str) -> pd.Index:
    return pd.Index(names, dtype=object)


def _as_frame(table: Any) -> pd.DataFrame:
    try:
        return as_frame(table)
    except TypeError:
        problem = f"A {type(table).__name__} is not a table."
        raise InputError(problem, "Give a pandas, Polars or Arrow table.") from None


def _as_written(cells: Any, specs: list[ColumnSpec], index: pd.Index) -> pd.DataFrame:
    raw = pd.DataFrame(cells, dtype=object).set_axis(index)
    places = find_columns(raw.columns, specs)
    return raw.iloc[:, list(places.values())].set_axis(list(places), axis=1)


def load_model(name_or_uri: str, workspace: Workspace | Path | str | None = None) -> LoadedModel:
    """The champion of a name, or the model at an MLflow URI or in a folder."""
    workspace = Workspace(workspace)
    model, uri = models.load_model(workspace, str(name_or_uri))
    return LoadedModel(model, uri, provenance(workspace, uri))


def predict_frame(model: Model, frame: Any, reasons: int = 0) -> pd.DataFrame:
    """`LoadedModel.predict`, for a model that is at hand."""
    return LoadedModel(model).predict(frame, reasons)
