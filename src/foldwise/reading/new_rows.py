"""Type new rows by stored decisions, and collect what the user should know about their cells."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.reading.cell_findings import LostCells
from foldwise.reading.names import markers_by_column
from foldwise.reading.options import ReadOptions
from foldwise.runtime.cell_kinds import Cells
from foldwise.runtime.cell_text import UnclearCells, cell_text, unclear_in
from foldwise.runtime.cells import (
    ColumnSpec,
    MissingColumns,
    adapted_specs,
    sorted_cells,
    typed_columns,
    typed_rows,
)
from foldwise.runtime.conventions import digits_of, read_both_ways
from foldwise.runtime.meanings import refuse_other_signs

Shown = Mapping[str, frozenset[str]]


class NewRows:
    """`typed_rows` with findings, for one batch after another of the same table.

    A decimal mark or an order of dates that one batch proves holds for those after it.
    """

    def __init__(self, specs: Sequence[ColumnSpec], options: ReadOptions | None = None) -> None:
        self.stored = self.specs = list(specs) if options is None else _with_options(specs, options)
        self.decimal = options.decimal if options else None
        self.lost = LostCells()
        self.respelled: dict[str, None] = {}

    def typed(self, raw: Any, shown: Shown | None = None) -> pd.DataFrame:
        """`shown` has the signs that a workbook shows a column's numbers with: 0.45 as 45%."""
        return pd.DataFrame(*self.typed_columns(raw, shown), copy=False)

    def typed_columns(
        self, raw: Any, shown: Shown | None = None
    ) -> tuple[dict[str, Any], pd.Index]:
        cells, index = sorted_cells(raw, self.specs)
        for spec in self.specs if shown else ():
            signs = shown[spec.name] if shown and spec.sign is not None else frozenset()
            if "%" not in signs:
                with unclear_in(spec.name):
                    refuse_other_signs(set(signs), spec.unit, spec.sign or "")
            else:
                cells[spec.name] = Cells([_as_shown(cell) for cell in cells[spec.name].given])
        adapted = adapted_specs(cells, self.specs, self.decimal)
        typed = typed_columns(cells, adapted)
        for spec in adapted:
            if isinstance(values := typed[spec.name], np.ndarray):
                self.lost.add(cells[spec.name].given, spec, np.isnan(values))
        if adapted != self.specs:
            self._keep_conventions(adapted, cells)
        return typed, index

    def findings(self) -> list[Finding]:
        names = list(self.respelled)
        message = (
            f"The cells of {listed(names)} show another decimal mark or order of dates than the "
            "training table had, and are read by their own."
        )
        assumed = [Finding("assumed_format", "warning", message, names)] if names else []
        return assumed + self.lost.findings()

    def _keep_conventions(self, adapted: list[ColumnSpec], cells: dict[str, Cells]) -> None:
        for stored, spec in zip(self.stored, adapted, strict=True):
            text = cells[spec.name].text
            is_remarked = spec.decimal != stored.decimal and not self.decimal and text is not None
            if stored.date_order not in (None, spec.date_order) or (
                is_remarked and len(read_both_ways(digits_of(text, spec.unit)))
            ):
                self.respelled[spec.name] = None
        self.specs = [
            replace(stored, decimal=spec.decimal, date_order=spec.date_order)
            for stored, spec in zip(self.stored, adapted, strict=True)
        ]


def _with_options(specs: Sequence[ColumnSpec], options: ReadOptions) -> list[ColumnSpec]:
    names = [spec.name for spec in specs]
    missing = markers_by_column(options.missing, names, strict=False)
    real = markers_by_column(options.not_missing, names, strict=False)
    return [
        replace(
            spec,
            missing=[
                marker
                for marker in dict.fromkeys(spec.missing + missing[spec.name])
                if marker not in real[spec.name]
            ],
            never_negative=spec.never_negative and not real[spec.name],
            date_order=(spec.type == "datetime" and options.date_order) or spec.date_order,
        )
        for spec in specs
    ]


def _as_shown(cell: Any) -> str | None:
    is_number = isinstance(cell, int | float) and not pd.isna(cell)
    # An exponent keeps the point from passing for a thousands separator.
    return f"{100 * cell:.14e}%" if is_number else cell_text(cell)


def typed_where_present(raw: pd.DataFrame, specs: list[ColumnSpec]) -> dict[str, pd.Series]:
    """Columns that a prediction can do without: one that is absent or unclear is left out."""
    typed = {}
    for spec in specs:
        with suppress(MissingColumns, UnclearCells):
            typed[spec.name] = typed_rows(raw, [spec])[spec.name]
    return typed
