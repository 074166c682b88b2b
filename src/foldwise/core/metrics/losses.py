"""Metrics made from the mean of their objective's row losses."""

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics.base import Answers, Metric, weighted_mean
from foldwise.core.metrics.objectives import AbsoluteError, LogLoss, SquaredError


class MeanLoss(Metric):
    def _formula(self, answers: Answers, weights: Array) -> Array:
        predicted = np.asarray(answers.predicted, dtype=float)
        return weighted_mean(self.objective.row_losses(answers.y, predicted), weights)


class RootMeanLoss(MeanLoss):
    def _formula(self, answers: Answers, weights: Array) -> Array:
        return np.asarray(np.sqrt(super()._formula(answers, weights)))


class ExplainedShare(MeanLoss):
    """One less the mean loss over the variance of the truth."""

    greater_is_better = True
    lowest = -np.inf

    def _formula(self, answers: Answers, weights: Array) -> Array:
        shifted = answers.y - answers.y[0]
        variance = weighted_mean(shifted**2, weights) - weighted_mean(shifted, weights) ** 2
        return np.asarray(1 - super()._formula(answers, weights) / variance)


LOG_LOSS = MeanLoss(
    "log_loss", "log loss", "how surprised the model is by the true class", LogLoss()
)
RMSE = RootMeanLoss(
    "rmse", "RMSE", "the typical error, with large ones weighing more", SquaredError()
)
MSE = MeanLoss("mse", "MSE", "the mean squared error", SquaredError())
MAE = MeanLoss("mae", "MAE", "the mean size of an error", AbsoluteError())
R2 = ExplainedShare("r2", "R²", "the share of the variation that it explains", SquaredError())
