"""Learners that improve step by step, and are scored at checkpoints along the way."""

from collections.abc import Iterator

import numpy as np
from scipy.special import logsumexp

from foldwise.core.arrays import Array
from foldwise.core.metrics.objectives import Deviance
from foldwise.families.learner import FitInputs, Learner
from foldwise.runtime.costs import Work

CHECKPOINT_RATIO = 1.18
PATIENCE = 3
# A smaller share of the loss is not worth a longer model.
SMALLEST_GAIN = 0.001


class StagedLearner(Learner):
    """The first fold stops some checkpoints past its best, and so sets the length for the others.

    Each fold is scored at the checkpoint that the other folds choose.
    """

    bags = True
    path: str
    step_work: Work

    def __init__(self, shortest: int, earliest_stop: int, longest: int) -> None:
        """`earliest_stop` is a length so cheap that a noisy first fold may not cut it short."""
        checkpoints = max(2, round(np.log(longest / shortest) / np.log(CHECKPOINT_RATIO)) + 1)
        self.lengths = [
            int(n) for n in np.unique(np.geomspace(shortest, longest, checkpoints).round())
        ]
        self.settings = [{self.path: length} for length in self.lengths]
        self.earliest_stop = earliest_stop

    def outputs_until_stop(
        self, inputs: FitInputs, wanted: list[int], stages: Iterator[list[Array]]
    ) -> list[Array]:
        """Take each checkpoint's raw outputs from `stages`, for as long as it is worth going on."""
        taken, losses = [], []
        for checkpoint, outputs in zip(wanted, stages, strict=False):
            taken.append([output.astype(np.float32) for output in outputs])
            if inputs.is_late:
                break
            if inputs.validation_y is not None:
                losses.append(self._loss(outputs[0], inputs.validation_y, inputs))
                if self.lengths[checkpoint] >= self.earliest_stop and self._has_peaked(losses):
                    break
        return [np.stack(of_query) for of_query in zip(*taken, strict=True)]

    def _has_peaked(self, losses: list[float]) -> bool:
        best = int(np.argmax(np.array(losses) <= min(losses) * (1 + SMALLEST_GAIN) + 1e-5))
        return len(losses) > best + PATIENCE

    def work(self, wanted: list[int]) -> Work:
        return self.step_work * self.lengths[wanted[-1]]

    def _loss(self, raw: Array, truth: Array, inputs: FitInputs) -> float:
        if inputs.classes:
            raw = np.hstack([0 * raw, raw]) if inputs.classes == 2 else raw
            # A class that the fit never saw is -1, and costs every checkpoint the same.
            losses = (logsumexp(raw, axis=1) - raw[np.arange(len(raw)), truth]) * (truth >= 0)
        elif self.power is None:
            losses = (raw[:, 0] - truth) ** 2
        else:
            losses = Deviance(self.power).row_losses(truth, np.exp(raw[:, 0]))
        return float(np.average(losses, weights=inputs.validation_weight))
