"""Typing of raw cells."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

ColumnType = Literal["number", "category", "boolean", "datetime", "text", "identifier", "empty"]


class MissingColumns(ValueError):
    def __init__(self, names: list[str]) -> None:
        super().__init__(names)
        self.names = names


@dataclass(frozen=True)
class ColumnSpec:
    name: str
    type: ColumnType
    otherwise: ColumnType | None = None
    missing: list[str] = field(default_factory=list)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        return cls(**values)

    def kept(self) -> Self:
        return replace(self, type=self.otherwise, otherwise=None) if self.otherwise else self

    def describe(self) -> str:
        return ""


def typed_rows(raw: pd.DataFrame, specs: list[ColumnSpec]) -> pd.DataFrame:
    if absent := [spec.name for spec in specs if spec.name not in raw]:
        raise MissingColumns(absent)
    typed = {}
    for spec in specs:
        cells = raw[spec.name]
        if spec.type in ("number", "boolean", "empty"):
            numbers = pd.to_numeric(cells, errors="coerce").astype(float)
            typed[spec.name] = numbers.replace([np.inf, -np.inf], np.nan)
        elif spec.type == "datetime":
            typed[spec.name] = pd.to_datetime(cells, errors="coerce").astype("datetime64[us]")
        else:
            typed[spec.name] = cells.astype("str").replace("", np.nan)
    return pd.DataFrame(typed, index=raw.index)
