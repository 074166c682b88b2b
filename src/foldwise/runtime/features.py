"""From typed rows to the matrix that an estimator takes."""

import re
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import ndtri

from foldwise.runtime.cells import ColumnSpec, unused_name
from foldwise.runtime.columnar import FEW_ROWS, Columnar, columnar
from foldwise.runtime.costs import Work
from foldwise.runtime.encoders.base import ColumnEncoder, Feature, Matrix, Targets
from foldwise.runtime.encoders.indicators import Indicators
from foldwise.runtime.encoders.numbers import Numbers
from foldwise.runtime.encoders.target_means import TargetMeans
from foldwise.runtime.encoders.words import Words
from foldwise.runtime.ngrams import LONGEST_TEXT

QUANTILES = 33
ROWS_FOR_QUANTILES = ROWS_AT_ONCE = 20_000
MOST_ENCODED_CLASSES = 6
# Indicators of all columns together stay below this, however many categories there are.
MOST_INDICATORS = 1000


@dataclass(eq=False)
class Encoder:
    """Run the column encoders, then impute, flag and scale their measures.

    The `view` suits a kind of model:

    - "linear": medians for blanks, with flags; measures standardised; indicators 0 or 1.
    - "smooth": the same, with skew and outliers drawn in, for distances and networks.
    - "trees": measures as they are, blanks included, in single precision.

    A category gets indicators for its `indicators` commonest levels and, where it has more than
    `means_from` levels and `task` is given, cross-fitted target means. `further` are unfitted
    column encoders to run as well. `target_names` say what the mean of the target is, or the share
    of each class; of two classes, means are about the `positive` one.

    A column in `monotone`, with its direction, gives one feature, which never falls as the column
    rises; `directions_` holds that direction there, and 0 elsewhere. The `hidden` columns reach
    the model only through derived ones. With `named`, the matrix is a DataFrame.

    Output column j equals (its value - centres_[j]) / scales_[j].
    """

    columns: list[ColumnSpec]
    view: str = "linear"
    task: str | None = None
    indicators: int = 32
    means_from: int = 16
    words: int = 64
    further: tuple[ColumnEncoder, ...] = ()
    target_names: tuple[str, ...] = ()
    positive: int | None = None
    monotone: tuple[tuple[str, int], ...] = ()
    hidden: tuple[str, ...] = ()
    named: bool = False
    longest_text: int = LONGEST_TEXT

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Also converts an encoder of format 1."""
        vars(self).update(state)
        if "codes_" in state:
            codes, sources = vars(self).pop("codes_"), vars(self).pop("source_positions_")
            self.parts_: list[ColumnEncoder] = [Numbers()]
            self.parts_ += [part for j, code in enumerate(codes) for part in code.encoders(j)]
            self.sources_ = np.array([np.arange(len(sources)), sources])
            self.directions_ = np.zeros(len(sources), dtype=int)

    def fit(self, X: pd.DataFrame | Columnar, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(
        self,
        X: pd.DataFrame | Columnar,
        y: Any = None,
        units: Matrix | None = None,
        weight: Matrix | None = None,
    ) -> Matrix:
        """Rows that share a hash in `units` do not see each other's targets."""
        rows = self._columnar(X)
        targets = self._targets(len(rows), y, units, weight)
        self.parts_ = []
        blocks: dict[bool, list[Matrix]] = {True: [np.empty((len(rows), 0))], False: []}
        features: dict[bool, list[Feature]] = {True: [], False: []}
        shown = rows.blanking(self.hidden)
        for part in self._unfitted_parts(rows):
            block, named = part.fit_transform(rows if part.reads_hidden else shown, targets)
            if named:
                self.parts_.append(part)
                blocks[part.gives_measures].append(block)
                features[part.gives_measures] += named
        del block
        measures = np.hstack(blocks.pop(True))
        self._learn_measures(measures, targets.weight, self._allowed(features[True], rows))
        self._name_outputs(features[True], features[False])
        # In pieces, as whole working copies would take several times the matrix's memory.
        matrix: Matrix = np.empty((len(rows), self.width), self._precision)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = slice(start, start + ROWS_AT_ONCE)
            matrix[some] = self._assembled(measures[some], [each[some] for each in blocks[False]])
        return self._framed(matrix)

    def transform(self, X: pd.DataFrame | Columnar) -> Matrix:
        rows = self._columnar(X)
        measures = [part.transform(rows) for part in self.parts_ if part.gives_measures]
        indicators = [part.transform(rows) for part in self.parts_ if not part.gives_measures]
        joined = np.concatenate([rows.numbers[:, :0], *measures], axis=1)
        return self._framed(self._assembled(joined, indicators))

    @property
    def width(self) -> int:
        return len(self.centres_)

    def fingerprint(self) -> str:
        """Equal for fitted encoders that give the same matrix."""
        return str(joblib.hash({k: v for k, v in vars(self).items() if k != "columns"}))

    def seconds(self, rows: int, width: int) -> float:
        """The work of one fit that gives `width` features, in seconds of a reference core."""
        work = Work({"encode.column": width, "encode.cell": width * rows})
        return sum((part.fitting_work(rows) for part in self.further), work).seconds

    def microseconds(self) -> float:
        """The work of encoding one row of a batch."""
        work = Work(
            {"predict.smooth_input" if self.view == "smooth" else "predict.input": self.width}
        )
        return 1e6 * sum((part.row_work() for part in self.parts_), work).seconds

    def planned_width(self, rows: Columnar, y: Any) -> int:
        """About how many features a fit gives, found without the costly part of one."""
        targets = self._targets(len(rows), y, None, None)
        further = sum(copy(part).planned_width(rows, targets) for part in self.further)
        return replace(self, further=()).fit(rows, y).width + further

    def get_feature_names_out(self, input_features: Any = None) -> Matrix:
        return np.array(str(self.joined_names_).split("\0"), dtype=object)

    def by_column(self, values: Matrix) -> Matrix:
        """Sum (..., features) to (..., columns). A feature of several columns is split evenly."""
        features, columns = self.sources_
        shares = 1 / np.bincount(features)[features]
        shape = (self.width, len(self.columns))
        return np.asarray(values @ csr_array((shares, (features, columns)), shape))

    def _columnar(self, X: pd.DataFrame | Columnar) -> Columnar:
        return X if isinstance(X, Columnar) else columnar(X, self.columns)

    def _unfitted_parts(self, rows: Columnar) -> list[ColumnEncoder]:
        share = max(2, MOST_INDICATORS // max(len(rows.labelled), 1))
        texts = {spec.name for spec in self.columns if spec.type == "text"}
        return [
            Numbers(),
            TargetMeans(min(self.means_from, share)),
            Indicators(list(range(len(rows.labelled))), min(self.indicators, share)),
            *(
                Words(j, min(self.words, share), self.longest_text)
                for j, n in enumerate(rows.labelled)
                if n in texts
            ),
            *map(copy, self.further),
        ]

    def _targets(self, rows: int, y: Any, units: Matrix | None, weight: Matrix | None) -> Targets:
        units = pd.util.hash_array(np.arange(rows)) if units is None else units
        weight = np.ones(rows) if weight is None else weight
        # Whole weights count rows. Of others, only the ratios mean anything.
        weight = weight / weight.mean() if (weight % 1).any() else weight
        y = np.zeros(rows) if y is None or self.task is None else np.asarray(y)
        targets = Targets(y, np.empty((rows, 0)), [], units, weight)
        if (y == y[:1]).all():
            return targets
        if self.task == "regression":
            mean, deviation = _moments(y[:, None], weight)
            names = [*self.target_names] or ["mean"]
            return replace(targets, centred=(y[:, None] - mean) / deviation, names=names)
        classes, positions = np.unique(y, return_inverse=True)
        kept = classes[np.argsort(-np.bincount(positions, weight), kind="stable")].tolist()
        if len(kept) == 2:
            kept = [max(kept) if self.positive is None else self.positive]
        named = {c: self.target_names[c] if self.target_names else f"share of {c}" for c in kept}
        targets = replace(targets, classes=named)
        centred, names = targets.indicators(MOST_ENCODED_CLASSES)
        return replace(targets, centred=centred, names=names)

    def _allowed(self, measures: list[Feature], rows: Columnar) -> Matrix:
        held = dict(self.monotone)
        # Within its first cycle a part only repeats the days, and their weights would cancel
        # until it wraps around. Trees have no such weights.
        unwrapped = set() if self.view == "trees" else rows.unwrapped_date_parts()
        return np.array(
            [
                each.name not in unwrapped
                and (self._direction(each) != 0 or not held.keys() & each.sources)
                for each in measures
            ],
            dtype=bool,
        )

    def _direction(self, feature: Feature) -> int:
        signs = (sign for name, sign in self.monotone if feature.name in (name, f"{name} (days)"))
        return next(signs, 0)

    def _learn_measures(self, measures: Matrix, weight: Matrix, allowed: Matrix) -> None:
        blank = np.isnan(measures)
        lowest, highest = np.fmin.reduce(measures), np.fmax.reduce(measures)
        self.varying_ = np.flatnonzero((highest > lowest) & allowed)
        partly_blank = blank.any(axis=0) & ~blank.all(axis=0) & allowed
        if self.view == "trees":
            partly_blank &= highest == lowest
        flagged = np.flatnonzero(partly_blank)
        # The parts of one date are blank together, and one flag says so.
        patterns = {np.packbits(blank[:, j]).tobytes(): j for j in flagged[::-1]}
        self.flagged_ = np.array(sorted(patterns.values()), dtype=np.intp)

        some = slice(None, None, max(1, len(measures) // ROWS_FOR_QUANTILES))
        quantiles = _quantiles(measures[some, self.varying_], weight[some])
        quantiles = np.where(np.isnan(quantiles), lowest[self.varying_], quantiles)
        quantiles[0], quantiles[-1] = lowest[self.varying_], highest[self.varying_]
        self.medians_ = quantiles[QUANTILES // 2]
        self.knots_ = self.heights_ = np.empty((0, QUANTILES))
        if self.view == "smooth":
            self.knots_, self.heights_ = _gentle_curves(quantiles)
        # Single precision keeps the detail of a large value only around zero.
        self.means_, self.deviations_ = self.medians_, np.ones(len(self.varying_))
        if self.view != "trees":
            self.means_, self.deviations_ = _moments(self._filled(measures), weight)

    def _filled(self, measures: Matrix) -> Matrix:
        filled = measures.take(self.varying_, axis=1)
        if self.view != "trees":
            np.copyto(filled, self.medians_, where=np.isnan(filled))
        return _interpolated(filled, self.knots_, self.heights_) if len(self.knots_) else filled

    def _name_outputs(self, measures: list[Feature], indicators: list[Feature]) -> None:
        outputs = [measures[j] for j in self.varying_]
        for name, of in (measures[j] for j in self.flagged_):
            outputs.append(
                Feature(f"{of[0] if name.startswith(f'{of[0]} (') else name} is blank", of)
            )
        outputs += indicators
        # With nothing that varies, one column of zeros lets an estimator fit its intercept.
        outputs = outputs or [Feature("nothing", (self.columns[0].name,))]
        self._describe(outputs)
        rest = len(outputs) - len(self.varying_)
        self.centres_ = np.append(self.means_, np.zeros(rest))
        self.scales_ = np.append(self.deviations_, np.ones(rest))

    def _describe(self, outputs: list[Feature]) -> None:
        position = {spec.name: j for j, spec in enumerate(self.columns)}
        # One string and one array store far quicker than thousands of list items.
        self.joined_names_ = "\0".join(name.replace("\0", " ") for name, _ in outputs)
        links = [(j, position[name]) for j, (_, of) in enumerate(outputs) for name in of]
        self.sources_ = np.array(links).T
        self.directions_ = np.array([self._direction(feature) for feature in outputs])

    def _assembled(self, measures: Matrix, indicators: list[Matrix]) -> Matrix:
        filled = self._filled(measures)
        filled -= self.means_
        filled /= self.deviations_
        np.maximum(np.minimum(filled, 1e30, out=filled), -1e30, out=filled)
        blocks = [filled, np.isnan(measures.take(self.flagged_, axis=1)), *indicators]
        matrix: Matrix = np.concatenate(blocks, axis=1, dtype=self._precision)
        return matrix if matrix.shape[1] else np.zeros((len(matrix), 1), matrix.dtype)

    @property
    def _precision(self) -> type:
        return np.float32 if self.view == "trees" else float

    def _framed(self, matrix: Matrix) -> Matrix:
        return pd.DataFrame(matrix, columns=self._labels(), copy=False) if self.named else matrix

    def _labels(self) -> list[str]:
        """Distinct names, without the signs that LightGBM and XGBoost refuse."""
        labels: dict[str, None] = {}
        for name in re.sub(r'[][{}":,<]', "_", self.joined_names_).split("\0"):
            labels[unused_name(name, labels)] = None
        return list(labels)


def _interpolated(values: Matrix, knots: Matrix, heights: Matrix) -> Matrix:
    """`np.interp` of each column on its own knots, for a few rows in one step."""
    if len(values) > FEW_ROWS:
        for j in range(len(knots)):
            values[:, j] = np.interp(values[:, j], knots[j], heights[j])
        return values
    values = np.minimum(np.maximum(values, knots[:, 0]), knots[:, -1])
    left = (knots[:, 1:-1] <= values[:, :, None]).sum(axis=2) + np.arange(len(knots)) * QUANTILES
    start, low, high = knots.take(left), heights.take(left), heights.take(left + 1)
    span = knots.take(left + 1) - start
    return np.asarray((high - low) / np.where(span > 0, span, 1) * (values - start) + low)


def _moments(values: Matrix, weight: Matrix) -> tuple[Matrix, Matrix]:
    """Each column's mean and standard deviation, which is 1 where nothing varies."""
    mean = np.average(values, 0, weight)
    deviation = np.sqrt(np.average((values - mean) ** 2, 0, weight))
    return mean, np.where(deviation > 0, deviation, 1)


def _quantiles(values: Matrix, weight: Matrix) -> Matrix:
    """(QUANTILES, columns): the nearest known values, with a row repeated `weight` times."""
    order = np.argsort(values, axis=0)
    passed, known = weight[order].cumsum(axis=0), weight @ ~np.isnan(values)
    ranks = (np.linspace(0, 1, QUANTILES)[:, None] * np.maximum(known - 1, 0)).round()
    at = np.empty(ranks.shape, dtype=np.intp)
    for j in range(values.shape[1]):
        at[:, j] = order[:, j].take(passed[:, j].searchsorted(ranks[:, j], "right"), mode="clip")
    return np.take_along_axis(values, at, axis=0)


def _gentle_curves(quantiles: Matrix) -> tuple[Matrix, Matrix]:
    """For each column, a rising curve halfway between its own scale and its normal scores."""
    normal = ndtri((np.arange(QUANTILES) + 0.15) / (QUANTILES - 0.7))
    knots = np.ascontiguousarray(quantiles.T)
    tied = knots[:, :, None] == knots[:, None, :]
    scores = tied @ normal / tied.sum(axis=2)
    inner = knots[:, 1:-1]
    spread = np.where(np.ptp(inner, axis=1) > 0, inner.std(axis=1), knots.std(axis=1))
    standard = (knots - inner.mean(axis=1, keepdims=True)) / spread[:, None]
    return knots, scores + 3 * np.arcsinh(standard / 3)
