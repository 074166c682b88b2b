"""Intervals by resampling whole units, or blocks of consecutive rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, stdtrit

from foldwise.core.arrays import Array
from foldwise.core.metrics import Answers, Metric, defined
from foldwise.core.rows import Rows
from foldwise.core.splitter import Splitter
from foldwise.steps.evaluation.results import Estimate

MOST_RESAMPLES, FEWEST_RESAMPLES = 1000, 60
# Percentiles need many resamples; with fewer, the rows are many and the score is normal.
RESAMPLES_FOR_PERCENTILES = 400
SPANS_FOR_PERSISTENCE, MOST_PERSISTENCE = 24, 0.8
CELLS_IN_ALL, CELLS_AT_ONCE = 1_500_000, 500_000


class Resampler:
    """One set of resamples of some rows, shared by every metric and every model.

    `blocks` labels the rows that are drawn together. If `ordered`, the labels follow time.
    """

    def __init__(self, blocks: Array, seed: int, ordered: bool = False) -> None:
        self.block = np.unique(blocks, return_inverse=True)[1]
        self.ordered = ordered
        self.blocks = int(self.block.max()) + 1
        self.seed = seed

    @classmethod
    def of(cls, splitter: Splitter, rows: Rows, seed: int) -> Resampler:
        return cls(splitter.blocks(rows), seed, splitter.ordered)

    @cached_property
    def _counts(self) -> Array:
        resamples = np.clip(CELLS_IN_ALL // len(self.block), FEWEST_RESAMPLES, MOST_RESAMPLES)
        random = np.random.default_rng(self.seed)
        draws = (random.integers(self.blocks, size=self.blocks) for _ in range(resamples))
        return np.array([np.bincount(draw, minlength=self.blocks) for draw in draws], np.uint8)

    def estimate(self, metric: Metric, answers: Answers, level: float = 0.95) -> Estimate:
        found = self._interval(
            lambda weights: metric.scores(answers, weights), level, metric.passes(answers)
        )
        if found.value is None or found.low is None or found.high is None:
            return found
        low = found.low
        if low >= 1 and (trials := metric.trial_rows(answers)) is not None:
            # No error was seen, so no resample holds one: use the exact binomial bound.
            low = ((1 - level) / 2) ** (1 / max(1, len(np.unique(self.block[trials]))))
        return Estimate(found.value, max(low, metric.lowest), min(found.high, metric.highest))

    def gain(self, metric: Metric, ours: Answers, theirs: Answers, level: float = 0.95) -> Estimate:
        """By how much `ours` is better on the same rows."""
        sign = 1 if metric.greater_is_better else -1
        gain = self._interval(
            lambda w: sign * (metric.scores(ours, w) - metric.scores(theirs, w)), level
        )
        if not self.ordered or metric.greater_is_better or not gain.value or gain.value < 0:
            return gain
        # A rival that strays ever further makes a wide lead uncertain in size, but not in sign.
        # The ratio of the errors shows that, where their difference does not.
        with np.errstate(all="ignore"):
            ratio = self._interval(
                lambda w: np.log(metric.scores(theirs, w) / metric.scores(ours, w)), level
            )
        if ratio.low is None:
            return gain
        return replace(gain, low=float((metric.score(ours) or 0) * np.expm1(ratio.low)))

    def _interval(
        self, statistic: Callable[[Array], Array], level: float, passes: int = 1
    ) -> Estimate:
        value = defined(statistic(np.ones((1, len(self.block))))[0])
        if value is None or self.blocks < 2:
            return Estimate(value, None, None)
        affordable = max(FEWEST_RESAMPLES, CELLS_IN_ALL // (len(self.block) * passes))
        counts = self._counts[:affordable]
        values = self._values(statistic, counts)
        if len(values) < len(counts) / 2:
            return Estimate(value, None, None)
        if self.ordered:
            values = value + (values - value) * self._persistence(statistic)
        upper = (1 + level) / 2
        # A bootstrap of few blocks is too narrow; Student's t widens it.
        widening = np.sqrt(self.blocks / (self.blocks - 1))
        if len(counts) < RESAMPLES_FOR_PERCENTILES:
            reach = (
                stdtrit(min(self.blocks, len(values)) - 1, upper) * widening * values.std(ddof=1)
            )
            return Estimate(value, float(value - reach), float(value + reach))
        tail = ndtr(-stdtrit(self.blocks - 1, upper) * widening)
        low, high = np.quantile(values, [tail, 1 - tail])
        return Estimate(value, float(min(low, value)), float(max(high, value)))

    def _values(self, statistic: Callable[[Array], Array], counts: Array) -> Array:
        """The statistic, where it is defined, with each block counted as a row of `counts` says."""
        step = max(1, CELLS_AT_ONCE // len(self.block))
        pieces = (
            counts[i : i + step].take(self.block, axis=1) for i in range(0, len(counts), step)
        )
        values = np.concatenate([statistic(piece.astype(float)) for piece in pieces])
        return np.asarray(values[np.isfinite(values)])

    def _persistence(self, statistic: Callable[[Array], Array]) -> float:
        """How much wider the spread is where luck lasts from one span of time into the next.

        It is sqrt((1 + r) / (1 - r)), for the autocorrelation r of the leave-one-span-out values.
        """
        spans = min(self.blocks, SPANS_FOR_PERSISTENCE)
        span = np.arange(self.blocks) * spans // self.blocks
        values = self._values(statistic, span != np.arange(spans)[:, None])
        if len(values) < 3 or not np.ptp(values):
            return 1.0
        values = values - values.mean()
        r = np.clip(values[1:] @ values[:-1] / (values @ values), 0, MOST_PERSISTENCE)
        return float(np.sqrt((1 + r) / (1 - r)))
