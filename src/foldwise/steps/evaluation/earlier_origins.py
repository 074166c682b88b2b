"""More evidence for a forecast, whose hold-out has only a few stretches of time."""

from dataclasses import replace

from foldwise.core.training import Training
from foldwise.steps.evaluation.predicted import Predicted
from foldwise.steps.evaluation.results import Comparison
from foldwise.steps.evaluation.rivals import plain_rivals


def with_earlier_gains(comparison: Comparison, training: Training, folds: Predicted) -> Comparison:
    """Add the gain on each rival at the origins of the folds."""
    gains = {
        name: folds.resampler.gain(training.metric.proper, folds.answers, theirs)
        for name, theirs in plain_rivals(training, folds.rows).items()
    }
    rivals = {n: replace(rival, earlier_gain=gains[n]) for n, rival in comparison.rivals.items()}
    return replace(comparison, rivals=rivals)
