"""A table as written and as typed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.errors import unknown_name
from foldwise.findings import Finding
from foldwise.reading.options import ReadOptions
from foldwise.runtime.cells import ColumnSpec, typed_rows


@dataclass(frozen=True)
class Table:
    raw: pd.DataFrame
    typed: pd.DataFrame
    columns: dict[str, ColumnSpec]
    layout: dict[str, Any]
    findings: list[Finding]

    @property
    def fingerprint(self) -> str:
        return sha256(pd.util.hash_pandas_object(self.typed).to_numpy().tobytes()).hexdigest()

    def column(self, name: str) -> str:
        for known in (name, *self.columns):
            if known in self.columns and known.casefold() == name.strip().casefold():
                return known
        raise unknown_name("column", name, self.columns)

    def keeping(self, names: list[str]) -> "Table":
        columns = {n: s.kept() if n in names else s for n, s in self.columns.items()}
        return replace(self, columns=columns, typed=typed_rows(self.raw, list(columns.values())))


def _raw(source: Path | pd.DataFrame) -> pd.DataFrame:
    raw = source if isinstance(source, pd.DataFrame) else pd.read_csv(source)
    return raw.set_axis(range(2, len(raw) + 2))


def read_table(
    source: Path | pd.DataFrame, options: ReadOptions, target: str | None = None
) -> Table:
    raw = _raw(source)
    specs = [ColumnSpec(n, "number" if raw[n].dtype.kind in "if" else "category") for n in raw]
    return read_like(raw, specs, {}, options)


def read_like(
    source: Path | pd.DataFrame,
    columns: list[ColumnSpec],
    layout: dict[str, Any],
    options: ReadOptions,
    optional: list[ColumnSpec] | None = None,
) -> Table:
    raw = _raw(source)
    columns = columns + [spec for spec in optional or [] if spec.name in raw]
    return Table(raw, typed_rows(raw, columns), {s.name: s for s in columns}, layout, [])


def read_batches(*arguments: Any, **more: Any) -> Iterator[Table]:
    yield read_like(*arguments, **more)
