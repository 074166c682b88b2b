"""Read a table and decide how to type it, or read new rows by decisions already made."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import InputError, listed, unknown_name
from foldwise.core.findings import Finding
from foldwise.reading import limits
from foldwise.reading.cell_findings import LostCells, column_findings, suspected_markers
from foldwise.reading.column_types import infer_spec
from foldwise.reading.conventions import adapt_conventions, ambiguous_dates, settle_conventions
from foldwise.reading.formats import open_source
from foldwise.reading.grid import rows_equal_to, without
from foldwise.reading.identifiers import is_identifier
from foldwise.reading.labels import without_marker_labels
from foldwise.reading.names import declared_missing, distinct_names, resolve
from foldwise.reading.options import ReadOptions
from foldwise.reading.profile import Profile
from foldwise.reading.source import Request, Source
from foldwise.reading.table import TypedTable
from foldwise.runtime.cell_text import column_text, name_key, tidy_name
from foldwise.runtime.cells import ColumnSpec, find_columns, typed_cells
from foldwise.runtime.dates import AmbiguousDate

Data: TypeAlias = Path | str | pd.DataFrame


def read_table(source: Data, options: ReadOptions, target: str | None = None) -> TypedTable:
    """Read all of a table and infer its types.

    Naming the `target` keeps labels such as None and NA as its values, and keeps it from being
    taken for an identifier. Its values have no bearing on the types of other columns.
    """
    opened = open_source(source, Request(options, [target] if target else []))
    frame = _whole(opened)
    if "first_row" not in opened.layout:
        frame = without(frame, rows_equal_to(frame, [""] * frame.shape[1]))
    raw, header, renamed = _named(frame, opened, kept=())
    if raw.empty:
        problem = "The table has names but no rows." if raw.shape[1] else "The table is empty."
        raise InputError(problem, "Check the path, and --sheet or --header-row if they are given.")
    target = resolve(target, raw.columns) if target else None
    markers = declared_missing(options.missing, list(raw), strict=True)
    profiles = {n: Profile(n, cells, markers[n], n == target) for n, cells in raw.items()}
    specs, assumed = _infer_specs(profiles, options, opened.layout.get("delimiter"))
    findings = opened.findings + renamed + assumed
    forced = {resolve(name, specs): kind for name, kind in options.types.items()}
    typed, lost = {}, LostCells()
    for name, spec in specs.items():
        profile = profiles.pop(name)
        specs[name], typed[name] = _typed_column(profile, spec, forced.get(name))
        lost.add(profile, specs[name], pd.isna(typed[name]))
        findings += column_findings(profile, specs[name])
    numbers = {name: typed[name] for name, spec in specs.items() if spec.type == "number"}
    findings += lost.findings() + suspected_markers(numbers)
    layout = _stored_layout(opened.layout, header, target)
    return TypedTable(
        raw, pd.DataFrame(typed, raw.index, copy=False), specs, layout, findings, header
    )


def read_like(
    source: Data,
    columns: Sequence[ColumnSpec],
    layout: dict[str, Any],
    options: ReadOptions,
    optional: Sequence[ColumnSpec] | None = None,
) -> TypedTable:
    """Read new rows as the training rows were read. `optional` columns are typed if present."""
    opened = open_source(source, Request(options, [spec.name for spec in columns], layout))
    rows = _NewRows(opened, columns, optional or [], options)
    return rows.table(_whole(opened), is_last=True)


def read_batches(
    source: Data,
    columns: Sequence[ColumnSpec],
    layout: dict[str, Any],
    options: ReadOptions,
    optional: Sequence[ColumnSpec] | None = None,
) -> Iterator[TypedTable]:
    """`read_like` in bounded memory. There is at least one batch; the last has all the findings."""
    request = Request(options, [spec.name for spec in columns], layout, whole=False)
    opened = open_source(source, request)
    rows = _NewRows(opened, columns, optional or [], options)
    frame = next(opened.chunks)
    for following in opened.chunks:
        yield rows.table(frame, is_last=False)
        frame = following
    yield rows.table(frame, is_last=True)


def _stored_layout(layout: dict[str, Any], header: list[str], target: str | None) -> dict[str, Any]:
    """With what it takes to find the columns of new rows: the names that were tidied, and the
    target of a table without a header, since new rows may lack it.
    """
    tidied = {tidy_name(name): name for name in header if tidy_name(name) not in (name, "")}
    extras = {"written_as": tidied, "target": target if "names" in layout else None}
    return layout | {key: value for key, value in extras.items() if value}


def _whole(opened: Source) -> pd.DataFrame:
    chunks = list(opened.chunks)
    return pd.concat(chunks) if len(chunks) > 1 else chunks[0]


def _named(
    frame: pd.DataFrame, opened: Source, kept: Container[str] | None
) -> tuple[pd.DataFrame, list[str], list[Finding]]:
    """The frame under distinct names, and those names as written.

    Columns with neither a name nor a value go, but for those `kept`; with None, all stay.
    """
    header, columns = {}, []
    for (_, cells), (place, name) in zip(frame.items(), enumerate(opened.header), strict=True):
        is_unnamed = not name.strip() or name.startswith("Unnamed: ")
        may_go = is_unnamed and kept is not None and (name or f"Unnamed: {place}") not in kept
        if may_go and len(rows_equal_to(cells.to_frame(), [""])) == len(cells):
            continue
        if isinstance(cells.dtype, pd.StringDtype):
            # One piece for each column, so that no later step has to copy it.
            text = column_text(cells)
            if text.nbytes > limits.CELL_LENGTH:
                limits.check_cell_length(pc.max(pc.utf8_length(text)).as_py() or 0)
            cells = pd.Series(pd.array(text, dtype="str"), frame.index, copy=False)
            frame[place] = cells
        header[place] = name
        columns.append(cells)
    pa.default_memory_pool().release_unused()
    names, findings = distinct_names(header)
    raw = pd.DataFrame(dict(zip(names, columns, strict=True)), frame.index, copy=False)
    return raw, list(header.values()), findings


def _infer_specs(
    profiles: dict[str, Profile], options: ReadOptions, delimiter: str | None
) -> tuple[dict[str, ColumnSpec], list[Finding]]:
    forced = {resolve(name, profiles): kind for name, kind in options.types.items()}
    cased = {resolve(name, profiles) for name in options.keep_case}
    namesakes = Counter(map(name_key, profiles))
    specs = {}
    for name, profile in profiles.items():
        spec = infer_spec(profile, forced.get(name), name in cased)
        specs[name] = replace(spec, has_namesake=namesakes[name_key(name)] > 1)
    specs, findings = settle_conventions(specs, profiles, options, delimiter)
    return without_marker_labels(specs, profiles), findings


def _typed_column(profile: Profile, spec: ColumnSpec, forced: str | None) -> tuple[ColumnSpec, Any]:
    values = _typed(profile.cells, spec)
    if forced not in (None, "identifier") or profile.is_target or spec.type == "empty":
        return spec, values
    if forced or is_identifier(profile, spec, values if spec.type == "number" else None):
        spec = replace(spec, type="identifier", otherwise=spec.type)
        return spec, _typed(profile.cells, spec)
    return spec, values


def _typed(cells: pd.Series, spec: ColumnSpec) -> Any:
    try:
        return typed_cells(cells, spec)
    except AmbiguousDate as error:
        raise ambiguous_dates(spec.name, error.cell) from None


class _NewRows:
    """Types one frame after another. The first settles what the stored decisions leave open."""

    def __init__(
        self,
        opened: Source,
        needed: Sequence[ColumnSpec],
        optional: Sequence[ColumnSpec],
        options: ReadOptions,
    ) -> None:
        self.opened, self.options = opened, options
        self.needed, self.optional = list(needed), list(optional)
        self.specs: list[ColumnSpec] | None = None
        self.findings: list[Finding] = []
        self.lost = LostCells()

    def table(self, frame: pd.DataFrame, is_last: bool) -> TypedTable:
        # A column that is unused so far may be used in a later batch.
        only_frame = is_last and self.specs is None
        needed = {spec.name for spec in self.needed}
        raw, header, _ = _named(frame, self.opened, kept=needed if only_frame else None)
        places = find_columns(raw.columns, self.needed + self.optional)
        if absent := [spec.name for spec in self.needed if spec.name not in places]:
            raise _absent(absent, [name for name in raw if name not in places])
        raw = raw.rename(columns={raw.columns[place]: name for name, place in places.items()})
        profiles = {name: Profile(name, raw[name], [], False) for name in places}
        if self.specs is None:
            self.specs = self._settle(profiles)
        typed = {spec.name: _typed(raw[spec.name], spec) for spec in self.specs}
        for spec in self.specs:
            self.lost.add(profiles[spec.name], spec, pd.isna(typed[spec.name]))
        findings = self.opened.findings + self.findings + self.lost.findings() if is_last else []
        columns = {spec.name: spec for spec in self.specs}
        frame = pd.DataFrame(typed, raw.index, copy=False)
        return TypedTable(raw, frame, columns, self.opened.layout, findings, header)

    def _settle(self, profiles: dict[str, Profile]) -> list[ColumnSpec]:
        markers = declared_missing(self.options.missing, list(profiles), strict=False)
        specs = [
            replace(spec, missing=list(dict.fromkeys(spec.missing + markers[spec.name])))
            for spec in self.needed + self.optional
            if spec.name in profiles
        ]
        specs, self.findings = adapt_conventions(specs, profiles, self.options)
        return specs


def _absent(names: list[str], others: list[str]) -> InputError:
    guess = unknown_name("column", names[0], others).hint.partition("Choose from")[0]
    quoted = listed(f"'{name}'" for name in names)
    return InputError(
        f"The model needs column{'s' * (len(names) > 1)} {quoted}, which the table lacks.",
        f"{guess}Add or rename {'them' if names[1:] else 'it'}; cells may be left blank. "
        "If the names are misread, see --header-row and --delimiter.",
    )
