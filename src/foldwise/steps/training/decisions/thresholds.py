"""Choose the probability from which a row is called positive."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from foldwise.core.arrays import Array
from foldwise.core.metrics import defined
from foldwise.core.metrics.confusion import ACCURACY, F1, PRECISION, RECALL, ConfusionMetric, Counts
from foldwise.core.model_options import ModelOptions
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

    def scores_at(self, threshold: float) -> dict[str, float | None]:
        counts, rows = self.counts(np.array([threshold])), self.weights.sum()
        metrics = (RECALL, PRECISION, F1, ACCURACY)
        return {metric.name: defined(metric.from_counts(counts)[0]) for metric in metrics} | {
            "false_positives": float(counts.fp[0] / rows),
            "false_negatives": float(counts.fn[0] / rows),
        }

    def design_effect(self, metric: ConfusionMetric, threshold: float) -> float:
        """How many rows are worth one independent row, where rows come in groups."""
        rows = Counts.of_rows(self.probability >= threshold, self.is_positive)
        successes, trials = metric.trials(rows)
        misses = successes - trials * successes.sum() / max(trials.sum(), 1)
        if not misses.any():
            # With no variation to go by, a group counts as one row.
            return float(max(trials.sum(), 1) / max(len(np.unique(self.units[trials > 0])), 1))
        return max(error_of_sum(misses, self.units) ** 2 / float(misses @ misses), 1.0)


def scores_with_cost(
    scored: Scored, threshold: float, options: ModelOptions
) -> dict[str, float | None]:
    scores = scored.scores_at(threshold)
    if options.cost_fp is not None and options.cost_fn is not None:
        alarms, misses = scores["false_positives"] or 0.0, scores["false_negatives"] or 0.0
        scores["cost"] = options.cost_fp * alarms + options.cost_fn * misses
    return scores


def cheapest(scored: Scored, in_theory: float) -> float:
    """The cheapest threshold where a false positive costs `in_theory` and a miss the rest of 1.

    For true probabilities that is `in_theory` itself. The lowest point of the observed cost is
    noisy, so it wins only where it is clearly cheaper.
    """
    candidates = scored.candidates()
    counts = scored.counts(candidates)
    observed = candidates[np.argmin(in_theory * counts.fp + (1 - in_theory) * counts.fn)]
    change = (scored.probability >= observed).astype(float) - (scored.probability >= in_theory)
    savings = change * (scored.is_positive - in_theory)
    # A few rows that all fall one way show no spread of their own, so chance sets a floor.
    by_chance = np.sqrt(np.abs(change).sum() * in_theory * (1 - in_theory))
    error = max(error_of_sum(savings, scored.units), by_chance)
    return float(observed) if savings.sum() > 2 * error else in_theory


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

    as_if_independent, _ = choose(dict.fromkeys(wanted, 1.0))
    return choose({metric: scored.design_effect(metric, as_if_independent) for metric in wanted})


def _share(metric: ConfusionMetric, counts: Counts) -> Array:
    successes, trials = metric.trials(counts)
    return np.asarray(successes / np.maximum(trials, 1e-12))


def _lower_bound(share: Array, trials: Array) -> Array:
    """The one-sided Clopper-Pearson bound."""
    successes = share * trials
    bound = betaincinv(np.maximum(successes, 1e-9), trials - successes + 1, 1 - CONFIDENCE)
    return np.where(successes > 0, bound, 0.0)


def _around_the_safest(margin: Array) -> Array:
    """The unbroken run of passing positions around the best; a pass beyond a failure is luck."""
    safest = int(margin.argmax())
    runs = np.cumsum(margin < min(margin[safest], 0))
    return np.flatnonzero((runs == runs[safest]) & (margin >= min(margin[safest], 0)))
