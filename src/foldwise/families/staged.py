"""Learners that improve step by step, and are scored at a ladder of lengths along the way."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from scipy.special import logsumexp

from foldwise.core.arrays import Array
from foldwise.families.learner import Learner, Lesson, Shape

RUNG_RATIO = 1.18
PATIENCE_RUNGS = 2


class StagedLearner(Learner):
    """The first fold stops some rungs past its best, and so sets the ladder's length for the rest.

    No fold is scored at the rung that it would choose itself: that is chosen on the other folds.
    """

    bags = staged = True
    path: str

    def __init__(self, shortest: int, surely: int, longest: int) -> None:
        """`surely` is a length so cheap that a noisy first fold may not cut it short."""
        rungs = max(2, round(np.log(longest / shortest) / np.log(RUNG_RATIO)) + 1)
        self.lengths = [int(n) for n in np.unique(np.geomspace(shortest, longest, rungs).round())]
        self.settings = [{self.path: length} for length in self.lengths]
        self.surely = surely

    def climb(
        self, lesson: Lesson, wanted: list[int], stages: Iterator[list[Array]]
    ) -> list[Array]:
        """Take each rung's raw outputs from `stages`, for as long as it is worth going on."""
        taken, losses = [], []
        for rung, outputs in zip(wanted, stages, strict=False):
            taken.append([output.astype(np.float32) for output in outputs])
            if lesson.is_late:
                break
            if lesson.stop_on is not None:
                losses.append(_loss(outputs[0], lesson.stop_on, lesson.classes))
                # A gain of less than one part in 5,000 is not worth a longer model.
                best = int(np.argmax(np.array(losses) <= min(losses) * 1.0002 + 1e-5))
                if len(losses) > best + PATIENCE_RUNGS and self.lengths[rung] >= self.surely:
                    break
        return [np.stack(of_query) for of_query in zip(*taken, strict=True)]

    def seconds(self, shape: Shape, wanted: list[int]) -> float:
        return self.seconds_a_step(shape) * self.lengths[wanted[-1]]

    @abstractmethod
    def seconds_a_step(self, shape: Shape) -> float: ...


def _loss(raw: Array, truth: Array, classes: int) -> float:
    if not classes:
        return float(np.mean((raw[:, 0] - truth) ** 2))
    raw, truth = raw[truth >= 0], truth[truth >= 0]
    if classes == 2:
        return float(np.logaddexp(0, np.where(truth == 1, -raw[:, 0], raw[:, 0])).sum())
    return float((logsumexp(raw, axis=1) - raw[np.arange(len(raw)), truth]).sum())
