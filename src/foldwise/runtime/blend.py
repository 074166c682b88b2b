"""A weighted mean of fitted estimators, each behind its own encoder."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.columnar import Columnar, columnar
from foldwise.runtime.costs import Work
from foldwise.runtime.features import Encoder
from foldwise.runtime.predictors import Predictor, ScikitLearn
from foldwise.runtime.predictors.predictor import softmax

# Rows are predicted in pieces of about this many cells, which bounds memory.
CELLS_AT_ONCE = 2_000_000
ROWS_WORTH_A_THREAD = 200
SMALLEST_PROBABILITY = 1e-7


@dataclass
class TargetCoding:
    """How the target was coded for an estimator, and so how its output becomes scores or values.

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
            values: NDArray[Any] = output[..., 0].astype(float) * self.spread + self.centre
            if self.log_range is not None:
                values = np.exp(values.clip(*self.log_range))
            return values
        if self.method == "predict_proba":
            output = np.log(output + self.floor)
        elif output.shape[-1] == 1 and len(self.present) == 2:
            output = np.concatenate([-output, output], axis=-1) / 2
        scores = np.full((*output.shape[:-1], self.classes), -np.inf)
        scores[..., self.present] = output
        return scores


# Models of format 1 are stored with this name.
Reading = TargetCoding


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
            return np.asarray(self.slope * scores)
        shares = softmax(self.slope * scores + self.shift)
        shares += (scores == -np.inf) * self.unseen
        return np.asarray(shares / shares.sum(axis=-1, keepdims=True))


@dataclass
class Member:
    """One fitted model of a blend. `estimator` is a `Predictor` or a scikit-learn estimator."""

    family: str
    weight: float
    encoder: Encoder
    estimator: Any
    coding: TargetCoding
    scaling: Scaling

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Format 1 stores `coding` as `reading`.
        vars(self).update({"coding" if k == "reading" else k: v for k, v in state.items()})

    @property
    def predictor(self) -> Predictor:
        if isinstance(self.estimator, Predictor):
            return self.estimator
        return ScikitLearn(self.estimator, self.coding.method)

    def predict(self, matrix: NDArray[Any]) -> NDArray[Any]:
        scores = self.coding.scores(self.predictor.predict(matrix).astype(float))
        return self.scaling.predictions(scores, classified=bool(self.coding.classes))


@dataclass
class Blend:
    """The members' weights sum to one. Members may share an encoder, which then runs once.

    `pooling` moves probabilities from their arithmetic mean (0) to their geometric mean (1).
    With an `exposure` column, the members give rates, which it multiplies; it is no feature.
    """

    members: list[Member]
    pooling: float = 0.0
    exposure: str | None = None

    def with_columns(self, columns: list[ColumnSpec]) -> Self:
        encoders = {id(member.encoder): copy(member.encoder) for member in self.members}
        for encoder in encoders.values():
            encoder.columns = [spec for spec in columns if spec.name != self.exposure]
        members = [replace(member, encoder=encoders[id(member.encoder)]) for member in self.members]
        return replace(self, members=members)

    def predict(self, typed: pd.DataFrame) -> NDArray[np.float64]:
        """Probabilities, (rows, classes), or values, (rows,): NaN where the exposure is unknown."""
        if self.exposure is None:
            return self._in_pieces(typed)
        exposure = typed[self.exposure].to_numpy(dtype=float)
        return np.asarray(self._in_pieces(typed) * np.where(exposure >= 0, exposure, np.nan))

    def _in_pieces(self, typed: pd.DataFrame) -> NDArray[np.float64]:
        first = self.members[0]
        if typed.empty:
            return np.empty((0, first.coding.classes) if first.coding.classes else 0)
        rows = columnar(typed, first.encoder.columns)
        width = max(200, *(member.encoder.width for member in self.members))
        # Pieces depend on the rows alone, so that the cores cannot change a digit.
        size = min(CELLS_AT_ONCE // width, max(ROWS_WORTH_A_THREAD, -(-len(rows) // 4)))
        if len(rows) <= size:
            return self._predict(rows)
        pieces = (rows.take(slice(start, start + size)) for start in range(0, len(rows), size))
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as threads:
            return np.concatenate(list(threads.map(self._predict, pieces)))

    def microseconds(self) -> float:
        """What one row of a batch takes on a reference core, by the model's size."""
        outputs = len(self.members) * max(self.members[0].coding.classes, 1)
        work = Work({"predict.row": 1, "predict.output": outputs})
        work = sum((member.predictor.work() for member in self.members), work)
        encoders = {id(member.encoder): member.encoder for member in self.members}
        return 1e6 * work.seconds + sum(encoder.microseconds() for encoder in encoders.values())

    def contributions(self, typed: pd.DataFrame) -> NDArray[np.float64]:
        """Each column's share in the model, from one member of each family. An exposure is last."""
        shares = np.zeros(len(self.members[0].encoder.columns))
        for family, member in {member.family: member for member in self.members}.items():
            weight = sum(other.weight for other in self.members if other.family == family)
            by_input = member.predictor.contributions(member.encoder.transform(typed))
            by_column = member.encoder.by_column(by_input)
            shares += weight * by_column / (by_column.sum() or 1)
        return shares if self.exposure is None else np.append(shares, 1.0)

    def packages(self) -> set[str]:
        """The top-level packages that the members come from."""
        return {name for member in self.members for name in member.predictor.packages()}

    def _predict(self, rows: Columnar) -> NDArray[np.float64]:
        matrices: dict[int, NDArray[Any]] = {}
        for member in self.members:
            if id(member.encoder) not in matrices:
                matrices[id(member.encoder)] = member.encoder.transform(rows)
        parts = ((m.weight, m.predict(matrices[id(m.encoder)])) for m in self.members)
        return pooled(parts, self.pooling)


def pooled(parts: Iterable[tuple[float, NDArray[Any]]], pooling: float) -> NDArray[np.float64]:
    """The mean of weighted predictions."""
    mean: Any = 0.0
    log_mean: Any = 0.0
    for weight, predictions in parts:
        mean = mean + weight * predictions
        if pooling:
            log_mean = log_mean + weight * np.log(predictions + SMALLEST_PROBABILITY)
    if pooling:
        logs = (1 - pooling) * np.log(mean + SMALLEST_PROBABILITY) + pooling * log_mean
        mean = softmax(logs)
    return np.asarray(mean)
