"""A table as it was written and as it was typed."""

import json
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from foldwise.core.arrays import Array
from foldwise.core.errors import unknown_name
from foldwise.core.findings import Finding
from foldwise.reading.names import UnknownColumn, resolve
from foldwise.runtime.cell_text import MARKERS, among, bytes_of, column_text, tidy
from foldwise.runtime.cells import ColumnSpec, typed_cells

DELIMITER_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}
FORMAT_NAMES = {
    **{"csv": "CSV", "jsonl": "JSON Lines", "parquet": "Parquet", "dataframe": "DataFrame"},
    **{"feather": "Feather", "arff": "ARFF", "stata": "Stata", "spss": "SPSS"},
}


@dataclass(frozen=True)
class TypedTable:
    """`raw` has every column with its cells as written, and `typed` those in `columns`.

    Both are indexed by row number: a spreadsheet's for CSV and workbooks, the line for JSON Lines,
    and otherwise the place from 1. `header` has the names of `raw` as they were written.
    """

    raw: pd.DataFrame
    typed: pd.DataFrame
    columns: dict[str, ColumnSpec]
    layout: dict[str, Any]
    findings: list[Finding]
    header: list[str] | None = None
    is_csv: bool = False

    def column(self, name: str) -> str:
        """The column that `name` means, whatever its case and padding."""
        try:
            return resolve(name, self.columns)
        except UnknownColumn:
            raise self.unknown_column(name) from None

    def unknown_column(self, name: str) -> UnknownColumn:
        """The error for a name that is no column's, with any doubt about the encoding."""
        error = UnknownColumn(*unknown_name("column", name, self.columns).args)
        return error.beside(self.findings)

    @property
    def verbatim(self) -> int:
        """How many of the columns of `as_written` came as CSV text, and can go out unchanged."""
        return len(self.raw.columns) if self.is_csv else 0

    def keeping(self, names: Iterable[str]) -> TypedTable:
        """The table with the identifiers among `names` typed as what they would otherwise be."""
        chosen = (self.columns[self.column(name)] for name in names)
        kept = {spec.name: spec.kept() for spec in chosen if spec.otherwise}
        if not kept:
            return self
        typed = self.typed.copy(deep=False)
        for name, spec in kept.items():
            typed[name] = typed_cells(self.raw[name], spec)
        return replace(self, typed=typed, columns=self.columns | kept)

    def findings_for(self, used: Container[str], kept: Container[str]) -> list[Finding]:
        """The findings, where a column blocks only if it is `used` and not `kept`."""
        findings = []
        for finding in self.findings:
            if finding.severity != "blocker":
                findings.append(finding)
            elif (name := finding.columns[0]) in used:
                findings.append(replace(finding, severity="note") if name in kept else finding)
        return findings

    def at(self, mask: Array) -> TypedTable:
        """The rows that `mask` chooses."""
        return replace(self, raw=self.raw[mask], typed=self.typed[mask])

    def as_written(self) -> pd.DataFrame:
        """`raw` under the file's own names, which may be padded, blank or repeated."""
        return self.raw.set_axis(self.header or self.raw.columns, axis=1)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of every name and value, whatever the format and dialect of the file."""
        digest = sha256()
        for name, values in self.typed.items():
            digest.update(json.dumps([name, self.columns[name].type, len(values)]).encode())
            is_missing = np.asarray(pd.isna(values.array))
            digest.update(np.packbits(is_missing).tobytes())
            if values.dtype.kind in "fM":
                digest.update(values.to_numpy()[~is_missing].tobytes())
                if not is_missing.any():
                    continue
                text = tidy(column_text(self.raw[name][is_missing]))
                text = text.filter(~among(text, [None, *MARKERS]))
            else:
                text = column_text(values).drop_null()
            lengths = pc.binary_length(text).to_numpy()
            digest.update(lengths.tobytes())
            digest.update(bytes_of(text).data)
        return digest.hexdigest()

    def describe_layout(self) -> str:
        """How the file was read, in a line."""
        phrases: dict[str, Callable[[Any], str]] = {
            "format": lambda kind: FORMAT_NAMES.get(kind, str(kind)),
            "parts": lambda count: f"{count:,} part{'s' * (count > 1)}",
            "table": "table '{}'".format,
            "sheet": "sheet '{}'".format,
            "encoding": str,
            "delimiter": lambda mark: DELIMITER_NAMES.get(mark, f"separated by {mark!r}"),
            "header_row": lambda row: f"names in row {row}" if row else "no header",
            "first_row": "values from row {}".format,
            "last_row": "to row {}".format,
        }
        return ", ".join(
            say(self.layout[key]) for key, say in phrases.items() if key in self.layout
        )
