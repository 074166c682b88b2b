"""The model that `foldwise explore` logs: each row's cluster and principal components."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.runtime.features import Encoder
from foldwise.runtime.model import Model

CELLS_AT_ONCE = 2_000_000


@dataclass(kw_only=True)
class ClusterModel(Model):
    """`components` (k, n) and `centres` (clusters, n) are in encoded columns, less their `mean`."""

    encoder: Encoder
    mean: NDArray[Any]
    components: NDArray[Any]
    centres: NDArray[Any]

    def predict_typed(self, typed: pd.DataFrame) -> pd.DataFrame:
        """`cluster`, numbered from 1, and `component_1`, `component_2`..."""
        clusters = np.empty(len(typed), dtype=np.int64)
        scores = np.empty((len(typed), len(self.components)))
        size = max(1, CELLS_AT_ONCE // len(self.mean))
        for start in range(0, len(typed), size):
            part = slice(start, start + size)
            X = self.encoder.transform(typed.iloc[part]) - self.mean
            distances = np.sum(self.centres**2, axis=1) - 2 * X @ self.centres.T
            clusters[part], scores[part] = distances.argmin(axis=1) + 1, X @ self.components.T
        added = {f"component_{j + 1}": column for j, column in enumerate(scores.T)}
        return pd.DataFrame({"cluster": clusters} | added, index=typed.index, copy=False)
