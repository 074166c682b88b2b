"""From typed rows to the matrix that an estimator takes."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri
from sklearn.base import BaseEstimator, TransformerMixin

from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.columnar import Columnar, columnar
from foldwise.runtime.levels import LevelCode, cross_fitted

QUANTILES = 33
ROWS_FOR_QUANTILES = 20_000
MOST_ENCODED_CLASSES = 6
# Indicators of all columns together stay below this, however many categories there are.
MOST_INDICATORS = 1000


class Encoder(TransformerMixin, BaseEstimator):
    """Impute, flag blanks, scale, and encode categories, dates and short text.

    The `view` suits a kind of model:

    - "linear": medians for blanks, with flags; measures standardised; indicators 0 or 1.
    - "smooth": the same, with skew and outliers drawn in, for distances and networks.
    - "trees": measures as they are, blanks included, in single precision.

    A category gets indicators for its `indicators` commonest levels and, where it has more than
    `means_from` levels and `task` is given, cross-fitted target means. Output column j equals
    (its value - centres_[j]) / scales_[j], and comes from `columns[source_positions_[j]]`.
    """

    def __init__(
        self,
        columns: list[ColumnSpec],
        view: str = "linear",
        task: str | None = None,
        indicators: int = 32,
        means_from: int = 16,
        words: int = 64,
    ) -> None:
        self.columns = columns
        self.view = view
        self.task = task
        self.indicators = indicators
        self.means_from = means_from
        self.words = words

    def fit(self, X: pd.DataFrame | Columnar, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(
        self, X: pd.DataFrame | Columnar, y: Any = None, units: NDArray[Any] | None = None
    ) -> NDArray[Any]:
        """Rows that share a hash in `units` do not see each other's targets."""
        rows = self._columnar(X)
        targets = None if y is None or self.task is None else self._centred(np.asarray(y))
        if units is None:
            units = pd.util.hash_array(np.arange(len(rows)))
        share = max(2, MOST_INDICATORS // max(len(rows.levels), 1))
        indicators, words = min(self.indicators, share), min(self.words, share)
        self.codes_ = []
        blocks, names, sources = [rows.numbers], list(rows.names), list(rows.sources)
        for column, of in rows.levels.items():
            many = np.count_nonzero(np.bincount(of.codes)) > min(self.means_from, share)
            code = LevelCode.fitted(column, of, targets if many else None, indicators, words)
            self.codes_.append(code)
            if targets is not None and code.summary_names:
                blocks.append(cross_fitted(of, targets, units))
                names += code.summary_names
                sources += [column] * len(code.summary_names)
        measures = np.hstack(blocks)
        self._learn_measures(measures)
        self._name_outputs(names, sources)
        return self._assembled(
            rows, measures, [c.positions(rows.levels[c.column]) for c in self.codes_]
        )

    def transform(self, X: pd.DataFrame | Columnar) -> NDArray[Any]:
        rows = self._columnar(X)
        positions = [code.positions(rows.levels[code.column]) for code in self.codes_]
        summaries = [code.summaries[at] for code, at in zip(self.codes_, positions, strict=True)]
        return self._assembled(rows, np.hstack([rows.numbers, *summaries]), positions)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        return np.array(self.names_, dtype=object)

    @property
    def names_(self) -> list[str]:
        return str(self.joined_names_).split("\0")

    def _columnar(self, X: pd.DataFrame | Columnar) -> Columnar:
        return X if isinstance(X, Columnar) else columnar(X, self.columns)

    def _centred(self, y: NDArray[Any]) -> NDArray[Any]:
        """The target, or indicators of its commonest classes, with mean zero."""
        if self.task == "regression":
            return np.asarray((y - y.mean())[:, None] / (y.std() or 1))
        classes, counts = np.unique(y, return_counts=True)
        kept = 1 if len(classes) <= 2 else MOST_ENCODED_CLASSES
        indicators = y[:, None] == classes[np.argsort(-counts, kind="stable")[:kept]]
        return np.asarray(indicators - indicators.mean(axis=0))

    def _learn_measures(self, measures: NDArray[Any]) -> None:
        blank = np.isnan(measures)
        lowest, highest = np.fmin.reduce(measures), np.fmax.reduce(measures)
        self.varying_ = np.flatnonzero(highest > lowest)
        partly_blank = blank.any(axis=0) & ~blank.all(axis=0)
        if self.view == "trees":
            partly_blank &= highest == lowest
        flagged = np.flatnonzero(partly_blank)
        # The parts of one date are blank together, and one flag says so.
        patterns = {np.packbits(blank[:, j]).tobytes(): j for j in flagged[::-1]}
        self.flagged_ = np.array(sorted(patterns.values()), dtype=np.intp)

        sample = measures[:: max(1, len(measures) // ROWS_FOR_QUANTILES), self.varying_]
        ordered, known = np.sort(sample, axis=0), (~np.isnan(sample)).sum(axis=0)
        at = (np.linspace(0, 1, QUANTILES)[:, None] * np.maximum(known - 1, 0)).round().astype(int)
        quantiles = np.take_along_axis(ordered, at, axis=0)
        quantiles = np.where(np.isnan(quantiles), lowest[self.varying_], quantiles)
        quantiles[0], quantiles[-1] = lowest[self.varying_], highest[self.varying_]
        self.medians_ = quantiles[QUANTILES // 2]
        self.knots_ = self.heights_ = np.empty((0, QUANTILES))
        if self.view == "smooth":
            self.knots_, self.heights_ = _gentle_curves(quantiles)
        # Single precision keeps the detail of a large value only around zero.
        self.means_, self.deviations_ = self.medians_, np.ones(len(self.varying_))
        if self.view != "trees":
            filled = self._filled(measures)
            self.means_, self.deviations_ = filled.mean(axis=0), filled.std(axis=0)
            self.deviations_[self.deviations_ == 0] = 1

    def _filled(self, measures: NDArray[Any]) -> NDArray[Any]:
        filled = measures.take(self.varying_, axis=1)
        if self.view != "trees":
            np.copyto(filled, self.medians_, where=np.isnan(filled))
        for j, (knots, heights) in enumerate(zip(self.knots_, self.heights_, strict=True)):
            filled[:, j] = np.interp(filled[:, j], knots, heights)
        return filled

    def _name_outputs(self, names: list[str], sources: list[str]) -> None:
        outputs = [(names[j], sources[j]) for j in self.varying_]
        outputs += [(f"{sources[j]} is blank", sources[j]) for j in self.flagged_]
        outputs += [(name, code.column) for code in self.codes_ for name in code.indicator_names]
        # With nothing that varies, one column of zeros lets an estimator fit its intercept.
        outputs = outputs or [("nothing", self.columns[0].name)]
        position = {spec.name: j for j, spec in enumerate(self.columns)}
        # One string and one array store far quicker than thousands of list items.
        self.joined_names_ = "\0".join(name.replace("\0", " ") for name, _ in outputs)
        self.source_positions_ = np.array([position[source] for _, source in outputs])
        rest = len(outputs) - len(self.varying_)
        self.centres_ = np.append(self.means_, np.zeros(rest))
        self.scales_ = np.append(self.deviations_, np.ones(rest))

    def _assembled(
        self, rows: Columnar, measures: NDArray[Any], positions: list[NDArray[Any]]
    ) -> NDArray[Any]:
        kind = np.float32 if self.view == "trees" else np.float64
        matrix = np.zeros((len(rows), len(self.centres_)), dtype=kind)
        filled = self._filled(measures)
        filled -= self.means_
        filled /= self.deviations_
        start = len(self.varying_)
        matrix[:, :start] = filled.clip(-1e30, 1e30, out=filled)
        matrix[:, start : start + len(self.flagged_)] = np.isnan(measures[:, self.flagged_])
        start += len(self.flagged_)
        for code, at in zip(self.codes_, positions, strict=True):
            end = start + len(code.shown) + len(code.words)
            code.write_indicators(rows.levels[code.column], at, matrix[:, start:end])
            start = end
        return matrix


def _gentle_curves(quantiles: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each column, a rising curve halfway between its own scale and its normal scores."""
    normal = ndtri((np.arange(QUANTILES) + 0.15) / (QUANTILES - 0.7))
    knots = np.ascontiguousarray(quantiles.T)
    tied = knots[:, :, None] == knots[:, None, :]
    scores = tied @ normal / tied.sum(axis=2)
    inner = knots[:, 1:-1]
    spread = np.where(np.ptp(inner, axis=1) > 0, inner.std(axis=1), knots.std(axis=1))
    standard = (knots - inner.mean(axis=1, keepdims=True)) / spread[:, None]
    return knots, scores + 3 * np.arcsinh(standard / 3)
