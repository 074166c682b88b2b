"""Losses and scores of predictions on some training rows. The objective guides every choice."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics import Answers
from foldwise.core.platt import fit_platt
from foldwise.core.training import Training
from foldwise.runtime.blend import Scaling


@dataclass(frozen=True)
class Scorer:
    """The truth `y` and the `weight` of some rows of `training`."""

    training: Training
    y: Array
    weight: Array
    positions: Array

    @classmethod
    def of(cls, training: Training, rows: Array) -> Scorer:
        return cls(training, training.rows.y[rows], training.rows.weight[rows], rows)

    def take(self, rows: Array | slice) -> Scorer:
        return Scorer(self.training, self.y[rows], self.weight[rows], self.positions[rows])

    def reduce(self, predictions: Array) -> Array:
        """The one number of each row that its loss depends on. A blend's is its members' mean."""
        return self.training.metric.objective.reduce(self.y, predictions)

    def reduced_losses(self, reduced: Array) -> Array:
        return np.asarray(
            self.weight * self.training.metric.objective.reduced_losses(self.y, reduced)
        )

    def losses(self, predictions: Array) -> Array:
        """Each row's loss, times its weight."""
        return self.reduced_losses(self.reduce(predictions))

    def score(self, predictions: Array) -> float | None:
        positive, scale = self.training.target.positive, self.training.rows.scale
        scale = None if scale is None else scale[self.positions]
        answers = Answers(self.y, predictions, positive, None, self.weight, scale)
        return self.training.metric.score(answers)

    def plain_scaling(self) -> Scaling:
        """The scaling of outputs that are probabilities or values already."""
        return Scaling(unseen=0.5 / len(self.training.rows))

    def fitted_scaling(self, scores: Array) -> Scaling:
        """Platt scaling, or for values the least-squares slope, which undoes a logarithm's bias."""
        if scores.ndim == 1:
            weighted = self.weight * scores
            return Scaling(float(weighted @ self.y / (weighted @ scores)))
        return Scaling(*fit_platt(scores, self.y, self.weight), self.plain_scaling().unseen)


def errors_behind(losses: Array, best: Array) -> float:
    """By how many standard errors `losses` exceed `best` on the same rows."""
    gaps = losses - best
    return float(gaps.mean() / (gaps.std() / np.sqrt(len(gaps)) + 1e-300))
