"""Choose the probability from which a row is called positive."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from foldwise.core.arrays import Array
from foldwise.core.metrics import defined
from foldwise.core.metrics.confusion import ACCURACY, F1, PRECISION, RECALL, ConfusionMetric, Counts
from foldwise.core.metrics.cost import ErrorCost
from foldwise.steps.training.decisions.significance import error_of_sum

CONFIDENCE = 0.95
MOST_CANDIDATES = 2_000

Bounds = dict[ConfusionMetric, float]


@dataclass(frozen=True)
class Scored:
    """Probabilities of the positive class beside the truth. A row counts `weights` times."""

    probability: Array
    is_positive: Array
    units: Array
    weights: Array

    def counts(self, thresholds: Array) -> Counts:
        order = np.argsort(self.probability)
        below = np.searchsorted(self.probability[order], thresholds)
        positives = np.r_[0, (self.weights * self.is_positive)[order].cumsum()]
        negatives = np.r_[0, (self.weights * ~self.is_positive)[order].cumsum()]
        fn, tn = positives[below], negatives[below]
        return Counts(positives[-1] - fn, negatives[-1] - tn, fn, tn)

    def candidates(self) -> Array:
        """Thresholds at which something changes, dense among the positives however rare."""
        both = (self.probability, self.probability[self.is_positive])
        ordered = [np.sort(side)[:: len(side) // MOST_CANDIDATES + 1] for side in both]
        return np.unique(np.concatenate(ordered))

    def scores_at(self, threshold: float, cost: ErrorCost | None = None) -> dict[str, float | None]:
        counts = self.counts(np.array([threshold]))
        alarms, misses = (float(count[0] / self.weights.sum()) for count in (counts.fp, counts.fn))
        scores = {
            m.name: defined(m.from_counts(counts)[0]) for m in (RECALL, PRECISION, F1, ACCURACY)
        }
        scores |= {"false_positives": alarms, "false_negatives": misses}
        return scores | (
            {cost.name: cost.false_alarm * alarms + cost.miss * misses} if cost else {}
        )

    def design_effect(self, metric: ConfusionMetric, threshold: float) -> float:
        """The weight that is worth one independent row, given unequal weights and groups."""
        rows = Counts.of_rows(self.probability >= threshold, self.is_positive)
        successes, trials = metric.trials(rows)
        tried = self.weights * trials
        if not tried.any():
            return 1.0
        misses = successes - trials * (self.weights @ successes) / tried.sum()
        if not (self.weights * misses).any():
            # With no variation to go by, a group counts as one row.
            by_unit = np.bincount(np.unique(self.units, return_inverse=True)[1], tried)
            return float(by_unit @ by_unit / tried.sum())
        observed = error_of_sum(self.weights * misses, self.units) ** 2 / (self.weights @ misses**2)
        return float(max(observed, tried @ tried / tried.sum()))

    def clearly_cheaper(self, flagged: Array, others: Array, break_even: float) -> bool:
        """Whether flagging some rows saves two standard errors over flagging `others`, where a
        false positive costs `break_even` and a miss the rest of 1.
        """
        change = self.weights * (flagged.astype(float) - others)
        savings = change * (self.is_positive - break_even)
        # A few rows that all fall one way show no spread of their own, so chance sets a floor.
        by_chance = np.sqrt(change @ change * break_even * (1 - break_even))
        return bool(savings.sum() > 2 * max(error_of_sum(savings, self.units), by_chance))


def cheapest(scored: Scored, in_theory: float) -> float:
    """The cheapest threshold where a false positive costs `in_theory` and a miss the rest of 1.

    For true probabilities that is `in_theory` itself. The lowest point of the observed cost is
    noisy, so it wins only where it is clearly cheaper.
    """
    candidates = scored.candidates()
    counts = scored.counts(candidates)
    observed = candidates[np.argmin(in_theory * counts.fp + (1 - in_theory) * counts.fn)]
    flagged, otherwise = (scored.probability >= each for each in (observed, in_theory))
    return float(observed) if scored.clearly_cheaper(flagged, otherwise, in_theory) else in_theory


def best_for(metric: ConfusionMetric, scored: Scored) -> float:
    """The threshold with the best score on new rows; 0 or 1 for a metric with a counterweight."""
    highest = np.nan_to_num(metric.from_counts(scored.counts(scored.candidates()))).max()
    in_theory = metric.break_even(float(highest))
    return in_theory if metric.counterweight else cheapest(scored, in_theory)


def meeting(
    scored: Scored, wanted: Bounds, preferred: float, shipped: tuple[Scored, Scored] | None = None
) -> tuple[float, Bounds]:
    """The threshold nearest to `preferred` whose lower bounds reach the `wanted` ones, with those
    bounds. Where none does, the one that falls least short.

    `shipped` holds some rows twice: out of fold, and as the shipped model scores them. Fold models
    scatter rows that their bag scores alike, so a threshold can split a block of rows that the bag
    leaves out whole. Whatever the shipped model loses on those rows is taken off the bound.
    """
    span = scored.probability.min(), scored.probability.max()
    candidates = np.union1d(scored.candidates(), np.clip(preferred, *span))
    if 0 < preferred < 1:
        candidates = np.union1d(candidates, preferred)
    counts = scored.counts(candidates)
    shares = {metric: _share(metric, counts) for metric in wanted}
    if shipped is not None:
        apart, together = (side.counts(candidates) for side in shipped)
        for metric in wanted:
            lost = np.maximum(_share(metric, apart) - _share(metric, together), 0)
            shares[metric] = np.maximum(shares[metric] - lost, 0)

    def choose(effects: Bounds) -> tuple[float, Bounds]:
        bounds = {
            m: m.from_share(_lower_bound(shares[m], m.trials(counts)[1] / effects[m]))
            for m in wanted
        }
        allowed = _around_the_safest(np.min([bounds[m] - wanted[m] for m in wanted], axis=0))
        chosen = allowed[np.argmin(np.abs(candidates[allowed] - preferred))]
        return float(candidates[chosen]), {m: float(bound[chosen]) for m, bound in bounds.items()}

    as_if_independent, _ = choose(dict.fromkeys(wanted, float(scored.weights.mean())))
    return choose({metric: scored.design_effect(metric, as_if_independent) for metric in wanted})


def _share(metric: ConfusionMetric, counts: Counts) -> Array:
    successes, trials = metric.trials(counts)
    return np.asarray(successes / np.maximum(trials, 1e-12))


def _lower_bound(share: Array, trials: Array) -> Array:
    """The one-sided Clopper-Pearson bound."""
    successes = share * trials
    bound = betaincinv(np.maximum(successes, 1e-9), trials - successes + 1, 1 - CONFIDENCE)
    return np.asarray(np.where(successes > 0, bound, 0.0))


def _around_the_safest(margin: Array) -> Array:
    """The unbroken run of passing positions around the best; a pass beyond a failure is luck."""
    safest = int(margin.argmax())
    runs = np.cumsum(margin < min(margin[safest], 0))
    return np.flatnonzero((runs == runs[safest]) & (margin >= min(margin[safest], 0)))
