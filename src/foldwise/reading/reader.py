"""Read a table and decide how to type it, or read new rows by decisions already made."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.core.errors import InputError, listed, unknown_name
from foldwise.core.findings import Finding
from foldwise.reading import limits
from foldwise.reading.cell_findings import kept_totals, left_out_totals
from foldwise.reading.conventions import ambiguous_dates
from foldwise.reading.inference import infer_columns
from foldwise.reading.names import UnknownColumn, distinct_names, resolve
from foldwise.reading.new_rows import NewRows
from foldwise.reading.options import ReadOptions
from foldwise.reading.profile import Profile
from foldwise.reading.sources import Request, Source, open_source
from foldwise.reading.sources.grid import rows_equal_to, without
from foldwise.reading.table import TypedTable
from foldwise.reading.totals import subtotal_rows, total_labels
from foldwise.runtime.cell_text import UnclearCells, as_str, column_text, tidy_name
from foldwise.runtime.cells import ColumnSpec, find_columns
from foldwise.runtime.dates import AmbiguousDate


def read_table(source: Any, options: ReadOptions, target: str | None = None) -> TypedTable:
    """Read all of a table and infer its types. `source` is a path, a URL or a frame.

    Naming the `target` keeps labels such as None and NA as its values, and keeps it from being
    taken for an identifier. Its values have no bearing on the types of other columns.
    """
    with open_source(source, Request(options, [target] if target else [])) as opened:
        frame = _whole(opened)
    if "first_row" not in opened.layout:
        frame = without(frame, rows_equal_to(frame, [""] * frame.shape[1]))
    raw, places, findings = _named(frame, opened, kept=())
    del frame
    if raw.empty:
        problem = "The table has names but no rows." if raw.shape[1] else "The table is empty."
        raise InputError(problem, "Check the path, and --sheet or --header-row if they are given.")
    with _explained(opened):
        target = resolve(target, raw.columns) if target else None
        hints = opened.layout.get("delimiter"), _shown(raw, places, opened)
        columns = infer_columns(raw, options, target, *hints)
        numbers, named_rows = (
            list(columns.numbers().values()),
            (options.first_row, options.last_row),
        )
        totals = [] if options.keep_totals else subtotal_rows(raw, numbers, columns.total_labels)
        if totals := [row for row in totals if raw.index[row] not in named_rows]:
            findings.append(left_out_totals(raw.index[totals]))
            # Their labels and sizes may have swayed the types.
            raw = without(raw, np.array(totals))
            columns = infer_columns(raw, options, target, *hints)
    findings = opened.findings + findings + columns.findings
    findings += [] if options.keep_totals else kept_totals(columns.total_labels)
    header = [opened.header[place] for place in places]
    typed = pd.DataFrame(columns.values, raw.index, copy=False)
    layout = _stored_layout(opened.layout, header, target)
    return TypedTable(raw, typed, columns.specs, layout, findings, header, opened.is_csv)


def read_like(
    source: Any,
    columns: Sequence[ColumnSpec],
    layout: dict[str, Any],
    options: ReadOptions,
    optional: Sequence[ColumnSpec] | None = None,
) -> TypedTable:
    """Read rows to score as training rows were read. `optional` columns are typed if present."""
    with open_source(source, Request(options, [spec.name for spec in columns], layout)) as opened:
        frame = _whole(opened)
    table = _Batches(opened, columns, optional or [], options).table(frame, is_last=True)
    return table if options.keep_totals else _without_subtotals(table)


def read_batches(
    source: Any,
    columns: Sequence[ColumnSpec],
    layout: dict[str, Any],
    options: ReadOptions,
    optional: Sequence[ColumnSpec] | None = None,
) -> Iterator[TypedTable]:
    """Read rows to predict, as `read_like` does but in bounded memory and with any subtotals.

    There is at least one batch. The last has all the findings, and comes only if the source has
    not changed meanwhile.
    """
    request = Request(options, [spec.name for spec in columns], layout, whole=False)
    with open_source(source, request) as opened:
        tables, frames = _Batches(opened, columns, optional or [], options), opened.batches()
        frame = next(frames)
        for following in frames:
            yield tables.table(frame, is_last=False)
            frame = following
    yield tables.table(frame, is_last=True)


@contextmanager
def _explained(opened: Source) -> Iterator[None]:
    try:
        yield
    except AmbiguousDate as error:
        raise ambiguous_dates(error.column, error.cell) from None
    except UnclearCells as error:
        raise InputError(error.problem, error.hint) from None
    except UnknownColumn as error:
        raise error.beside(opened.findings) from None


def _stored_layout(layout: dict[str, Any], header: list[str], target: str | None) -> dict[str, Any]:
    """With what it takes to find the columns of new rows: the names that were tidied, and the
    target of a table without a header, since new rows may lack it.
    """
    tidied = {tidy_name(name): name for name in header if tidy_name(name) not in (name, "")}
    extras = {"written_as": tidied, "target": target if "names" in layout else None}
    return layout | {key: value for key, value in extras.items() if value}


def _whole(opened: Source) -> pd.DataFrame:
    frames, rows = [], 0
    for frame in opened.batches():
        limits.check_shape(rows := rows + len(frame), frame.shape[1])
        frames.append(frame)
    # A batch without rows has no types to speak of.
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    return pd.concat(frames) if len(frames) > 1 else frames[0]


def _named(
    frame: pd.DataFrame, opened: Source, kept: Container[str] | None
) -> tuple[pd.DataFrame, list[int], list[Finding]]:
    """The frame under distinct names, and the position of each column in the source's header.

    Columns with neither a name nor a value go, but for those `kept`; with None, all stay.
    """
    header, columns = {}, []
    for (_, cells), (place, name) in zip(frame.items(), enumerate(opened.header), strict=True):
        is_unnamed = not name.strip() or name.startswith("Unnamed: ")
        may_go = is_unnamed and kept is not None and (name or f"Unnamed: {place}") not in kept
        if may_go and len(rows_equal_to(cells.to_frame(), [""])) == len(cells):
            continue
        is_text = isinstance(cells.dtype, pd.StringDtype)
        if (is_text or cells.dtype.kind == "U") and cells.nbytes > limits.CELL_LENGTH:
            text = column_text(cells)
            limits.check_cell_length(pc.max(pc.utf8_length(text)).as_py() or 0)
            if is_text:
                # One piece for each column, in place of the blocks, so that no step copies it.
                frame[place] = cells = pd.Series(as_str(text), frame.index, copy=False)
        header[place] = name
        columns.append(cells)
    pa.default_memory_pool().release_unused()
    names, findings = distinct_names(header)
    raw = pd.DataFrame(dict(zip(names, columns, strict=True)), frame.index, copy=False)
    return raw, list(header), findings


def _shown(raw: pd.DataFrame, places: list[int], opened: Source) -> dict[str, frozenset[str]]:
    return {name: opened.shown.get(at, frozenset()) for name, at in zip(raw, places, strict=True)}


def _without_subtotals(table: TypedTable) -> TypedTable:
    specs, typed = table.columns, table.typed
    numbers = [typed[name].to_numpy() for name in specs if specs[name].type == "number"]
    labels = {
        n: total_labels(Profile(n, table.raw[n], [], False), spec, typed[n].isna().to_numpy())
        for n, spec in specs.items()
    }
    if not len(totals := np.array(subtotal_rows(table.raw, numbers, labels))):
        return table
    findings = [*table.findings, left_out_totals(typed.index[totals])]
    raw, typed = without(table.raw, totals), without(typed, totals)
    return replace(table, raw=raw, typed=typed, findings=findings)


class _Batches:
    """Finds the model's columns in one frame after another, and types them."""

    def __init__(
        self,
        opened: Source,
        needed: Sequence[ColumnSpec],
        optional: Sequence[ColumnSpec],
        options: ReadOptions,
    ) -> None:
        self.opened, self.options = opened, options
        self.needed, self.wanted = list(needed), [*needed, *optional]
        self.rows: NewRows | None = None

    def table(self, frame: pd.DataFrame, is_last: bool) -> TypedTable:
        opened, needed = self.opened, {spec.name for spec in self.needed}
        # A column that is unused so far may be used in a later batch.
        raw, places, _ = _named(frame, opened, needed if is_last and not self.rows else None)
        found = find_columns(raw.columns, self.wanted)
        raw = raw.rename(columns={raw.columns[place]: name for name, place in found.items()})
        with _explained(opened):
            if absent := [spec.name for spec in self.needed if spec.name not in found]:
                raise _absent(absent, [name for name in raw if name not in found])
            if self.rows is None:
                self.rows = NewRows([s for s in self.wanted if s.name in found], self.options)
            typed = self.rows.typed(raw, _shown(raw, places, opened))
        findings = opened.findings + self.rows.findings() if is_last else []
        columns = {spec.name: spec for spec in self.rows.specs}
        header = [opened.header[place] for place in places]
        return TypedTable(raw, typed, columns, opened.layout, findings, header, opened.is_csv)


def _absent(names: list[str], others: list[str]) -> UnknownColumn:
    guess = unknown_name("column", names[0], others).hint.partition("Choose from")[0]
    quoted = listed(f"'{name}'" for name in names)
    return UnknownColumn(
        f"The model needs column{'s' * (len(names) > 1)} {quoted}, which the table lacks.",
        f"{guess}Add or rename {'them' if names[1:] else 'it'}; cells may be left blank. "
        "If the names are misread, see --header-row and --delimiter.",
    )
