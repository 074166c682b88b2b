"""More evidence from the folds, for a hold-out of a few stretches of time or a few groups."""

from dataclasses import replace

import numpy as np

from foldwise.core.metrics import Answers
from foldwise.core.training import Training
from foldwise.steps.evaluation.predicted import Predicted
from foldwise.steps.evaluation.results import Comparison, Estimate
from foldwise.steps.evaluation.rivals import fold_rivals, plain_rivals


def with_earlier_gains(comparison: Comparison, training: Training, folds: Predicted) -> Comparison:
    """Add the gain on each rival at the origins of the folds."""
    gains = {
        name: folds.resampler.gain(training.metric.proper, folds.answers, theirs)
        for name, theirs in _earlier_rivals(training, folds).items()
        if training.splitter.ordered or _is_likely(comparison.rivals[name].proper_gain)
    }
    rivals = {n: replace(each, earlier_gain=gains.get(n)) for n, each in comparison.rivals.items()}
    return replace(comparison, rivals=rivals)


def _is_likely(gain: Estimate) -> bool:
    """The folds chose the model and so flatter it: the hold-out must clear half its margin."""
    return gain.value is not None and gain.low is not None and gain.value + gain.low > 0


def _earlier_rivals(training: Training, folds: Predicted) -> dict[str, Answers]:
    if training.options.horizon:
        # Each row of a forecast holds what was known at its own origin.
        return plain_rivals(training, folds.rows)
    positions, rivals = fold_rivals(training)
    at = training.rows.table.index[positions].get_indexer(folds.rows.table.index)
    return {
        name: replace(folds.answers, predicted=np.asarray(theirs.predicted)[at], decided=None)
        for name, theirs in rivals.items()
    }
