"""Decide how each column of a training table is read, and type it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.findings import Finding
from foldwise.reading import scales
from foldwise.reading.cell_findings import LostCells, counted_dates, merged_spellings
from foldwise.reading.column_types import infer_spec
from foldwise.reading.conventions import settle_conventions
from foldwise.reading.identifiers import is_identifier
from foldwise.reading.labels import without_marker_labels
from foldwise.reading.markers import marker_findings, negative_markers, suspected_markers
from foldwise.reading.names import markers_by_column, resolve
from foldwise.reading.options import ReadOptions
from foldwise.reading.profile import Profile
from foldwise.reading.totals import total_labels
from foldwise.runtime.cell_text import cell_text, name_key
from foldwise.runtime.cells import ColumnSpec, typed_cells


@dataclass
class TypedColumns:
    """`total_labels` has, for each column, its cells that read like a total's label, by row."""

    specs: dict[str, ColumnSpec]
    values: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    total_labels: dict[str, dict[int, str]] = field(default_factory=dict)

    def numbers(self) -> dict[str, Any]:
        return {n: self.values[n] for n, spec in self.specs.items() if spec.type == "number"}


def infer_columns(
    raw: pd.DataFrame,
    options: ReadOptions,
    target: str | None,
    delimiter: str | None,
    shown: dict[str, frozenset[str]],
) -> TypedColumns:
    declared = markers_by_column(options.missing, list(raw), strict=True)
    profiles = {
        n: Profile(n, cells, declared[n], n == target, shown[n]) for n, cells in raw.items()
    }
    forced = {resolve(name, profiles): kind for name, kind in options.types.items()}
    cased = {resolve(name, profiles) for name in options.keep_case}
    namesakes = Counter(map(name_key, profiles))
    specs = {}
    for name, profile in profiles.items():
        given = ColumnSpec(
            name,
            "empty",
            missing=declared[name],
            keep_case=name in cased,
            has_namesake=namesakes[name_key(name)] > 1,
            fractions="%" in profile.shown,
        )
        specs[name] = infer_spec(profile, given, forced.get(name))
    specs, findings = settle_conventions(specs, profiles, options, delimiter)
    columns, lost = TypedColumns(without_marker_labels(specs, profiles), {}, findings), LostCells()
    for name in specs:
        # A profile holds copies of its column, so each goes as soon as it can.
        profile = profiles.pop(name)
        _type_column(columns, profile, forced.get(name))
        spec, is_missing = columns.specs[name], pd.isna(columns.values[name])
        lost.add(profile.cells, spec, is_missing)
        columns.total_labels[name] = total_labels(profile, spec, is_missing)
    findings += lost.findings()
    _blank_markers(columns, markers_by_column(options.not_missing, list(raw), strict=True), target)
    return columns


def _type_column(columns: TypedColumns, profile: Profile, forced: str | None) -> None:
    spec = columns.specs[profile.name]
    if spec.type == "datetime":
        spec = scales.with_zone(profile, spec)
        columns.findings += [] if forced else counted_dates(profile)
    values = typed_cells(profile.sorted, spec)
    may_identify = forced in (None, "identifier") and not profile.is_target and spec.type != "empty"
    numbers = values if spec.type == "number" else None
    if may_identify and (forced or is_identifier(profile, spec, numbers)):
        spec = replace(spec, type="identifier", otherwise=spec.type)
        values = typed_cells(profile.sorted, spec)
    elif spec.type == "datetime":
        spec = scales.with_years(spec, values)
    elif spec.type == "number":
        spec, mixed = scales.with_sign(profile, spec, values)
        columns.findings += [scales.mixed_units(spec, mixed, bool(forced))] if mixed else []
    else:
        columns.findings += merged_spellings(profile, spec)
    columns.specs[spec.name], columns.values[spec.name] = spec, values


def _blank_markers(columns: TypedColumns, real: dict[str, list[str]], target: str | None) -> None:
    """Make markers such as -999 missing, but for the `real` ones, and note what then remains."""
    numbers = columns.numbers()
    markers = {
        name: [value for value in values if cell_text(value) not in map(_as_written, real[name])]
        for name, values in negative_markers(numbers).items()
    }
    for name, values in numbers.items():
        spec = columns.specs[name]
        if found := markers.get(name):
            values[np.isin(values, found)] = np.nan
            written = [str(cell_text(value, spec.decimal)) for value in found]
            spec = replace(spec, missing=[*spec.missing, *written])
        # Nothing is learned from the target's values, as some of them are the hold-out's.
        if name != target:
            is_unsigned = not (real[name] or (values < 0).any())
            spec = replace(scales.with_span(spec, values), never_negative=is_unsigned)
        columns.specs[name] = spec
    unanswered = {name: values for name, values in numbers.items() if not real[name]}
    columns.findings += marker_findings(markers) + suspected_markers(unanswered)


def _as_written(option: str) -> str | None:
    """An option's number as `cell_text` writes it, so that -999.0 is -999."""
    return cell_text(pd.to_numeric(option.replace(",", "."), errors="coerce") + 0.0)
