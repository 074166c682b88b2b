"""Metrics made from the mean of their objective's row losses."""

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics.base import Answers, Metric, weighted_mean
from foldwise.core.metrics.objectives import AbsoluteError, Deviance, LogLoss, SquaredError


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


class RelativeLoss(MeanLoss):
    """The total loss over the total size of the truth."""

    def _formula(self, answers: Answers, weights: Array) -> Array:
        sizes = weighted_mean(np.abs(answers.y), weights)
        return np.asarray(super()._formula(answers, weights) / sizes)


class ScaledLoss(Metric):
    """The mean of each row's loss over its `scale`. Rows whose scale is zero are left out."""

    def _formula(self, answers: Answers, weights: Array) -> Array:
        if answers.scale is None:
            return np.full(len(weights), np.nan)
        usable = answers.scale > 0
        scaled = self.objective.row_losses(answers.y, answers.predicted) / answers.scale
        return weighted_mean(np.where(usable, scaled, 0), weights * usable)


LOG_LOSS = MeanLoss(
    "log_loss", "log loss", "how surprised the model is by the true class", LogLoss()
)
RMSE = RootMeanLoss(
    "rmse", "RMSE", "the typical error, with large ones weighing more", SquaredError()
)
MSE = MeanLoss("mse", "MSE", "the mean squared error", SquaredError())
MAE = MeanLoss("mae", "MAE", "the mean size of an error", AbsoluteError())
R2 = ExplainedShare("r2", "R²", "the share of the variation that it explains", SquaredError())
WAPE = RelativeLoss("wape", "WAPE", "the total error as a share of the total", AbsoluteError())
MASE = ScaledLoss("mase", "MASE", "the error as a share of a naive forecast's", AbsoluteError())
POISSON = MeanLoss("poisson", "Poisson deviance", "the error of counts", Deviance(1.0))
GAMMA = MeanLoss("gamma", "gamma deviance", "the relative error of amounts", Deviance(2.0))
TWEEDIE = MeanLoss(
    "tweedie", "Tweedie deviance", "the error of amounts that are often zero", Deviance(1.5)
)
