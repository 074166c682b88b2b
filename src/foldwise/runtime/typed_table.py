"""The encoder for a pipeline that does its own preprocessing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise.runtime.columnar import SECONDS_A_DAY, Columnar
from foldwise.runtime.encoders.base import Feature, Matrix
from foldwise.runtime.features import Encoder


@dataclass(eq=False)
class TableEncoder(Encoder):
    """Gives a DataFrame of the typed columns, then those of the `further` encoders, unscaled.

    Numbers and booleans are floats, dates `datetime64`, and categories and text `str`.
    """

    view: str = "table"

    def fit_transform(
        self,
        X: pd.DataFrame | Columnar,
        y: Any = None,
        units: Matrix | None = None,
        weight: Matrix | None = None,
    ) -> Any:
        rows, self.parts_ = self._columnar(X), list(self.further)
        features = [Feature(s.name, (s.name,)) for s in self.columns if s.name not in self.hidden]
        for part in self.parts_:
            features += part.fit_transform(rows, self._targets(len(rows), None, units, weight))[1]
        self._describe(features)
        self.centres_, self.scales_ = np.zeros(len(features)), np.ones(len(features))
        return self.transform(rows)

    def transform(self, X: pd.DataFrame | Columnar) -> Any:
        rows = self._columnar(X)
        shown = [spec for spec in self.columns if spec.name not in self.hidden]
        cells = [_typed(rows.cells(spec.name), spec.type == "datetime") for spec in shown]
        cells += [column for part in self.parts_ for column in part.transform(rows).T]
        return pd.DataFrame(dict(zip(self.get_feature_names_out(), cells, strict=True)))


def _typed(cells: Matrix, is_date: bool) -> Any:
    if is_date:
        return (cells * SECONDS_A_DAY).round().astype("datetime64[s]").astype("datetime64[us]")
    return pd.Series(cells, dtype="str").mask(cells == "") if cells.dtype == object else cells
