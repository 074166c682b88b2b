"""A weighted mean of fitted estimators, each behind its own encoder."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from foldwise.runtime.columnar import Columnar, columnar
from foldwise.runtime.features import Encoder

# Rows are predicted in pieces of about this many cells, which bounds memory.
CELLS_AT_ONCE = 2_000_000
ROWS_WORTH_A_THREAD = 200
SMALLEST_PROBABILITY = 1e-7


@dataclass
class Reading:
    """How an estimator's output becomes a score for each class, or a value.

    `method` is the estimator's method to call. `present` lists the classes that it saw, of
    `classes` in all (0 for regression). `floor` is added to probabilities made by counting.
    Regression undoes `centre` and `spread`, and a logarithm where `log_range` bounds one.
    """

    method: str
    classes: int = 0
    present: NDArray[Any] | None = None
    floor: float = SMALLEST_PROBABILITY
    centre: float = 0.0
    spread: float = 1.0
    log_range: NDArray[Any] | None = None

    def scores(self, output: NDArray[Any]) -> NDArray[Any]:
        """`output` is (rows, outputs), or a stack of such. An unseen class scores -inf."""
        if self.present is None:
            values = output[..., 0].astype(float) * self.spread + self.centre
            return values if self.log_range is None else np.exp(values.clip(*self.log_range))
        if self.method == "predict_proba":
            output = np.log(output + self.floor)
        elif output.shape[-1] == 1 and len(self.present) == 2:
            output = np.concatenate([-output, output], axis=-1) / 2
        scores = np.full((*output.shape[:-1], self.classes), -np.inf)
        scores[..., self.present] = output
        return scores


@dataclass
class Scaling:
    """Scores to predictions: softmax(slope * scores + shift), or slope * scores.

    `unseen` is the probability left for each class that the estimator never saw.
    """

    slope: float = 1.0
    shift: NDArray[Any] | float = 0.0
    unseen: float = 0.0

    def predictions(self, scores: NDArray[Any], classified: bool) -> NDArray[Any]:
        if not classified:
            return self.slope * scores
        shares = softmax(self.slope * scores + self.shift, axis=-1)
        shares += np.where(np.isneginf(scores), self.unseen, 0)
        return np.asarray(shares / shares.sum(axis=-1, keepdims=True))


@dataclass
class Member:
    family: str
    weight: float
    encoder: Encoder
    estimator: Any
    reading: Reading
    scaling: Scaling

    def predict(self, matrix: NDArray[Any]) -> NDArray[Any]:
        output = np.asarray(getattr(self.estimator, self.reading.method)(matrix), dtype=float)
        scores = self.reading.scores(output.reshape(len(matrix), -1))
        return self.scaling.predictions(scores, classified=bool(self.reading.classes))


@dataclass
class Blend:
    """The members' weights sum to one. Members may share an encoder, which then runs once."""

    members: list[Member]

    def predict(self, typed: pd.DataFrame) -> NDArray[np.float64]:
        """Probabilities, (rows, classes), or values, (rows,)."""
        first = self.members[0]
        if typed.empty:
            return np.empty((0, first.reading.classes) if first.reading.classes else 0)
        rows = columnar(typed, first.encoder.columns)
        width = max(200, *(len(member.encoder.centres_) for member in self.members))
        # Pieces depend on the rows alone, so that the cores cannot change a digit.
        size = min(CELLS_AT_ONCE // width, max(ROWS_WORTH_A_THREAD, -(-len(rows) // 4)))
        if len(rows) <= size:
            return self._predict(rows)
        pieces = (rows.take(slice(start, start + size)) for start in range(0, len(rows), size))
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as threads:
            return np.concatenate(list(threads.map(self._predict, pieces)))

    def _predict(self, rows: Columnar) -> NDArray[np.float64]:
        matrices: dict[int, NDArray[Any]] = {}
        total: Any = 0.0
        for member in self.members:
            if id(member.encoder) not in matrices:
                matrices[id(member.encoder)] = member.encoder.transform(rows)
            total = total + member.weight * member.predict(matrices[id(member.encoder)])
        return np.asarray(total)
