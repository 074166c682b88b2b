"""Why a row got its prediction: each column's Shapley value, for any model.

A column's effect is how far the prediction moves, on average, when its cell replaces that of a
typical training row. The effects of a row sum to its prediction minus the base value, which is the
mean prediction for the model's sample of training rows.

Exact values would take 2**columns predictions for each row of that sample. Instead:

1. A row is turned into a few sample rows, a column at a time, in one order and in its reverse.
   The steps are measured on a scale where models are nearly additive, such as log odds.
2. The same steps are taken for the whole sample, and their mean is subtracted. For an additive
   model, that leaves no sampling error.
3. These additive effects stand in for the model, against the whole sample, to give effects in the
   prediction's own units. What they miss on the steps that were measured is added back.

Nothing depends on the other rows, so a row gets the same reasons alone and in a batch.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from foldwise.applying.main_effects import MainEffects
from foldwise.core.arrays import Array
from foldwise.core.errors import InputError
from foldwise.runtime.model import Model, SupervisedModel
from foldwise.steps.preprocessing.reference import sample_rows

# What the predictions for one row may cost, by the model's own estimate.
MICROSECONDS_PER_ROW = 3_000
FEWEST_GROUPS, GROUPS_BEFORE_SECOND_PAIR, MOST_PAIRS = 3, 6, 32
CELLS_AT_ONCE = 2_000_000
ROWS_TO_CHOOSE_LINK = 32


@dataclass(frozen=True)
class Link:
    """A scale on which effects add up, and the way back."""

    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]


IDENTITY = Link(np.asarray, np.asarray)
LOG_ODDS = Link(lambda shares: logit(shares.clip(1e-12, 1 - 1e-12)), expit)


class Explainer:
    """Explains a regression's value, a binary model's positive probability, or the probability of
    the predicted class. Arrays are (rows, ..., outputs), with an output for each class.
    """

    def __init__(self, model: Model) -> None:
        if not isinstance(model, SupervisedModel):
            raise InputError("This kind of model gives no reasons.", "Leave out --reasons.")
        self._model = model
        # An exposure only scales a row's prediction, so the reasons are those of its rate.
        self._exposure = model.blend.exposure
        specs = [spec for spec in model.columns if spec.name != self._exposure]
        self._sample = sample_rows(model.reference, specs)
        self._estimates = self._predict(self._sample)
        self._link = LOG_ODDS if model.classes else self._regression_link()
        affordable = int(MICROSECONDS_PER_ROW / model.blend.microseconds())
        # A step moves one group: a column, or in a wide table all the slight columns together.
        columns = len(specs)
        in_one_pair = min(affordable // 2 + 1, GROUPS_BEFORE_SECOND_PAIR)
        groups = min(columns, max(FEWEST_GROUPS, in_one_pair, affordable // 4 + 1))
        self._group_of, self._main = np.arange(columns), None
        if groups < columns:
            self._main = MainEffects(model, self._sample, self._probe)
            ranks = np.argsort(np.argsort(-self._main.importance, kind="stable"))
            self._group_of = np.minimum(ranks, groups - 1)
        pairs = np.clip(affordable // max(2 * (groups - 1), 1), 1, MOST_PAIRS)
        self._orders = _orders(groups, min(int(pairs), len(self._sample)))
        levels = self._levels(self._sample)
        steps = _mean_steps(self._link.forward(levels), self._orders)
        self._offsets = steps.mean(axis=0)
        self._sample_effects = self._by_column(self._sample, steps - self._offsets)
        self._missed_offsets = [
            self._missed(levels[..., output], self._sample_effects[..., output], output).mean(0)
            for output in range(self._estimates.shape[1])
        ]

    def reasons(self, typed: pd.DataFrame, count: int) -> pd.DataFrame:
        """`base_value`, and each row's `count` weightiest columns with their effects."""
        effects, base = self.effects(typed)
        names = self._sample.columns.to_numpy(object)
        order = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :count]
        added: dict[str, object] = {"base_value": base}
        for rank, places in enumerate(order.T, 1):
            effect = effects[np.arange(len(typed)), places]
            # A row without a prediction has no reasons.
            named = np.where(np.isnan(effect), None, names[places])
            added |= {f"reason_{rank}": pd.array(named, "str"), f"reason_{rank}_effect": effect}
        return pd.DataFrame(added, index=typed.index)

    def effects(self, typed: pd.DataFrame) -> tuple[Array, Array]:
        """Effects, (rows, columns), and the base value of each row."""
        model, columns = self._model, self._sample.shape[1]
        effects, base = np.empty((len(typed), columns)), np.empty(len(typed))
        size = max(1, CELLS_AT_ONCE // (2 * len(self._sample) * columns))
        for start in range(0, len(typed), size):
            rows, part = typed.iloc[start : start + size], slice(start, start + size)
            levels = self._levels(rows)
            steps = _mean_steps(self._link.forward(levels), self._orders)
            additive = self._by_column(rows, steps - self._offsets)
            chosen = levels[:, 0, -1].argmax(axis=1)
            if model.positive is not None:
                chosen[:] = model.positive
            for output in np.unique(chosen):
                these = chosen == output
                effects[part][these] = self._in_own_units(
                    levels[..., output][these], additive[..., output][these], output
                )
            base[part] = self._estimates.mean(axis=0)[chosen]
        if self._exposure:
            scale = typed[self._exposure].where(typed[self._exposure] >= 0).to_numpy()
            return effects * scale[:, None], base * scale
        return effects, base

    def _predict(self, typed: pd.DataFrame) -> Array:
        typed = typed.assign(**{self._exposure: 1.0}) if self._exposure else typed
        return self._model.estimates(typed).reshape(len(typed), -1)

    def _mixed(self, typed: pd.DataFrame, own: Array, others: Array) -> Array:
        """Estimates, (rows, mixes, outputs). Mix m has the row's cells where `own[m]` is true,
        and elsewhere those of the sample's row `others[m]`.
        """
        size = max(1, CELLS_AT_ONCE // max(own.size, 1))
        parts = []
        for start in range(0, len(typed), size):
            rows, cells = typed.iloc[start : start + size], {}
            for j, (name, sampled) in enumerate(self._sample.items()):
                both = pd.concat([rows[name], sampled]).array
                places = np.where(own[:, j], np.arange(len(rows))[:, None], len(rows) + others)
                cells[name] = both.take(places.ravel())
            parts.append(self._predict(pd.DataFrame(cells, copy=False)))
        return np.concatenate(parts).reshape(len(typed), len(own), -1)

    def _probe(self, typed: pd.DataFrame, count: int, link: Link | None = None) -> Array:
        """Each cell alone in `count` sample rows: (rows, those rows, columns, outputs)."""
        columns, others = self._sample.shape[1], np.arange(count) % len(self._sample)
        own = np.tile(np.eye(columns, dtype=bool), (count, 1))
        estimates = (link or self._link).forward(self._mixed(typed, own, others.repeat(columns)))
        return estimates.reshape(len(typed), count, columns, -1)

    def _regression_link(self) -> Link:
        """A logarithm, if the columns' separate effects then add up to the predictions better."""
        least = self._estimates.min() / 10
        if least <= 0:
            return IDENTITY
        # Unlike the logarithm, this is defined for every prediction.
        logarithm = Link(lambda values: np.arcsinh(values / least), lambda z: least * np.sinh(z))
        alone = self._probe(self._sample[:ROWS_TO_CHOOSE_LINK], 2, IDENTITY)

        def misfit(link: Link) -> float:
            whole = link.forward(self._estimates[: len(alone), None])
            rest = link.forward(alone).sum(axis=2) - whole
            return float(rest.var(axis=0).mean() / max(whole.var(), 1e-300))

        return min(IDENTITY, logarithm, key=misfit)

    def _levels(self, typed: pd.DataFrame) -> Array:
        """Estimates on the way from a sample row to each row: (rows, orders, steps, outputs)."""
        estimates = self._predict(typed)
        count, groups = self._orders.shape
        ranks, others = np.argsort(self._orders), np.arange(count) // 2
        levels = np.empty((len(typed), count, groups + 1, estimates.shape[1]))
        levels[:, :, 0], levels[:, :, -1] = self._estimates[others], estimates[:, None]
        if groups > 1:
            own = ranks[:, None, self._group_of] < np.arange(1, groups)[:, None]
            between = self._mixed(typed, own.reshape(-1, own.shape[2]), others.repeat(groups - 1))
            levels[:, :, 1:-1] = between.reshape(len(typed), count, groups - 1, -1)
        return levels

    def _by_column(self, typed: pd.DataFrame, steps: Array) -> Array:
        """The last group's step is shared out among its columns, by their main effects.

        What is left over goes to the columns whose main effects are least sure.
        """
        effects = steps[:, self._group_of]
        if self._main is not None:
            slight = np.flatnonzero(self._group_of == self._group_of.max())
            main = self._main.effects(typed, slight)
            sizes = main**2 + self._main.importance[slight, None] ** 2
            shares = sizes * self._main.miss[slight, None] ** 2 + 1e-200
            shares /= shares.sum(axis=1, keepdims=True)
            effects[:, slight] = main + shares * (steps[:, -1:] - main.sum(axis=1, keepdims=True))
        return effects

    def _in_own_units(self, levels: Array, additive: Array, output: int) -> Array:
        if self._link is IDENTITY:
            return additive
        effects = self._stand_in(additive, output, _orders(additive.shape[1], len(self._sample)))
        missed = self._missed(levels, additive, output) - self._missed_offsets[output]
        return np.asarray(effects + missed)

    def _stand_in(self, additive: Array, output: int, orders: Array) -> Array:
        """The mean steps of inverse(the sum of the additive effects), from the sample's rows."""
        others = np.arange(len(orders))[:, None] // 2
        moves = additive[:, orders] - self._sample_effects[others, orders, output]
        moved = np.pad(moves, ((0, 0), (0, 0), (1, 0))).cumsum(axis=2)
        starts = self._link.forward(self._estimates[others, output])
        return _mean_steps(self._link.inverse(starts + moved), orders)

    def _missed(self, levels: Array, additive: Array, output: int) -> Array:
        """The model's steps less the stand-in's, where every column was measured on its own."""
        if self._main is not None:
            return np.zeros_like(additive)
        measured = _mean_steps(levels, self._orders)
        return np.asarray(measured - self._stand_in(additive, output, self._orders))


def _mean_steps(levels: Array, orders: Array) -> Array:
    """From (rows, orders, steps, ...) to the mean step that each thing makes when it moves."""
    steps = np.diff(levels, axis=2)
    return np.asarray(steps[:, np.arange(len(orders))[:, None], np.argsort(orders)].mean(axis=1))


def _orders(size: int, pairs: int) -> Array:
    """Seeded orders of `size` things, each followed by its reverse: (2 * pairs, size)."""
    forward = np.random.default_rng(0).random((pairs, size)).argsort(axis=1)
    return np.stack([forward, forward[:, ::-1]], axis=1).reshape(-1, size)
