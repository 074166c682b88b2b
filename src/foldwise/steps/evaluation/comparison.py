"""Score a model and its rivals on the same resamples of the same rows."""

from dataclasses import dataclass, replace

from foldwise.core.metrics import Answers, Metric
from foldwise.steps.evaluation.intervals import Resampler
from foldwise.steps.evaluation.results import Comparison, Estimate, Rival

SLIGHT = 0.01


@dataclass(frozen=True)
class Scorer:
    """`ours` are the model's answers. Gains are in `metric`, and scores in each of `reported`."""

    ours: Answers
    resampler: Resampler
    metric: Metric
    reported: dict[str, Metric]

    def compare(self, audience: str, plain_rivals: dict[str, Answers]) -> Comparison:
        rivals = {name: self.rival(theirs) for name, theirs in plain_rivals.items()}
        strongest = min(rivals, key=lambda n: self.metric.loss(self.metric.score(plain_rivals[n])))
        scores = self._scores(self.ours)
        return Comparison(audience, self.resampler.blocks, scores, rivals, strongest)

    def rival(self, theirs: Answers) -> Rival:
        metrics = {self.metric, self.metric.proper}
        gains = {metric: self.resampler.gain(metric, self.ours, theirs) for metric in metrics}
        proper = _doubted_if_slight(gains[self.metric.proper], self.metric.proper.score(theirs))
        return Rival(self._scores(theirs), gains[self.metric], proper)

    def beats_all(self, answers: Answers, rivals: dict[str, Answers]) -> bool:
        gains = (self.resampler.gain(self.metric.proper, answers, each) for each in rivals.values())
        return all(gain.is_clear_gain for gain in gains)

    def _scores(self, answers: Answers) -> dict[str, Estimate]:
        return {name: self.resampler.estimate(m, answers) for name, m in self.reported.items()}


def _doubted_if_slight(gain: Estimate, theirs: float | None) -> Estimate:
    """A slight gain has to clear twice its margin.

    A model that has learned nothing is nearly the constant, and beats it one time in forty.
    """
    if gain.value is None or gain.low is None or not 0 < gain.value < SLIGHT * abs(theirs or 0):
        return gain
    return replace(gain, low=2 * gain.low - gain.value)
