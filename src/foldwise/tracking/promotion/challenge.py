"""A new go challenges the champion, on rows that neither trained on."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.errors import listed
from foldwise.core.metrics import Answers
from foldwise.core.rows import Rows, Target
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.evaluation.intervals import Resampler
from foldwise.steps.evaluation.results import Estimate
from foldwise.steps.problem.requirements import requirements_of
from foldwise.tracking.promotion.exposure import Exposure

# How much worse, as a share of the champion's score, a model of newer data may be.
MARGIN = 0.01
FEWEST_FAIR_ROWS = 20
MOVED = "; other columns gave another hold-out, which --id would prevent"


@dataclass(frozen=True)
class Comparison:
    """Both scores are on the same `rows`. A positive `gain` favours the challenger."""

    promote: bool
    reason: str
    rows: int = 0
    champion_score: float | None = None
    challenger_score: float | None = None
    gain: Estimate | None = None
    newer_data: bool | None = None


def no_comparison(why: str, rows: int = 0) -> Comparison:
    return Comparison(False, f"The champion stays, as no fair comparison exists: {why}.", rows)


def challenge(
    champion: SupervisedModel, exposure: Exposure, challenger: SupervisedModel, dataset: Dataset
) -> Comparison:
    """Both models are the evaluated ones; `dataset` is the challenger's."""
    training = dataset.training
    problem, metric = dataset.problem, training.metric
    barred = {*problem.drop, problem.id, problem.group} - set(training.features)
    if used := [name for name in exposure.features if name in barred]:
        return Comparison(True, f"The champion uses {listed(used)}, which the problem now drops.")
    if obstacle := _obstacle(champion, exposure, dataset):
        return no_comparison(obstacle)

    meeting = exposure.meet(dataset)
    rows = dataset.holdout.take(np.flatnonzero(meeting.fair))
    moved = MOVED if _hold_out_moved(exposure, dataset) else ""
    if len(rows) < min(FEWEST_FAIR_ROWS, len(dataset.holdout)):
        held = f"{len(dataset.holdout):,} hold-out rows"
        return no_comparison(f"only {len(rows)} of the {held} are new to it{moved}", len(rows))
    classes = list(dict.fromkeys([*training.target.classes, *champion.classes]))
    ours = _answers(challenger, rows, training.target, classes)
    theirs = _answers(champion, meeting.rows, training.target, classes)
    gain = Resampler.of(training.splitter, rows, problem.seed).gain(metric, ours, theirs)
    our_score, their_score = metric.score(ours), metric.score(theirs)

    def outcome(promote: bool, reason: str) -> Comparison:
        return Comparison(promote, reason, len(rows), their_score, our_score, gain, meeting.newer)

    for wanted in requirements_of(problem, training.target.task):
        scores = wanted.metric.score(ours), wanted.metric.score(theirs)
        if wanted.met_by(scores[0]) and not wanted.met_by(scores[1]):
            return outcome(
                True, f"The champion misses the requirement {wanted}; this model meets it."
            )
    if our_score is None or their_score is None or gain.value is None or gain.low is None:
        return no_comparison(f"{metric.title} cannot be judged on the rows new to it", len(rows))
    scored = (
        f"{metric.title} {our_score:.4g} against {their_score:.4g}, "
        f"on {len(rows):,} rows that neither trained on{moved}"
    )
    if gain.low > 0:
        return outcome(True, f"It beats the champion beyond noise: {scored}.")
    if not meeting.newer:
        return outcome(False, f"The champion stays: no newer data and no clear gain ({scored}).")
    if gain.value >= -MARGIN * abs(their_score):
        return outcome(True, f"It has seen newer data and is at most {MARGIN:.0%} worse: {scored}.")
    return outcome(False, f"The champion stays: this model is over {MARGIN:.0%} worse ({scored}).")


def _hold_out_moved(exposure: Exposure, dataset: Dataset) -> bool:
    problem = dataset.problem
    by_features = problem.test is None and not (problem.id or problem.group or problem.time)
    return by_features and set(exposure.features) != set(dataset.training.features)


def _obstacle(champion: SupervisedModel, exposure: Exposure, dataset: Dataset) -> str | None:
    """What stops the champion from being scored today. A broken export must not unseat it."""
    training, table = dataset.training, dataset.holdout.table
    if absent := [spec.name for spec in exposure.columns if spec.name not in table]:
        return f"today's data lacks {listed(absent)}, which the champion knows rows by"
    blank = [
        name
        for name in exposure.features
        if table[name].isna().all() and training.rows.table[name].isna().all()
    ]
    if blank:
        return f"{listed(blank)}, which the champion uses, is blank throughout today's data"
    if bool(champion.classes) != bool(training.target.classes):
        return f"its task is {champion.task}, and today's is {training.target.task}"
    if champion.classes and len(set(champion.classes) & set(training.target.classes)) < 2:
        return f"its classes are others ({listed(champion.classes)})"
    return None


def _answers(model: SupervisedModel, rows: Rows, target: Target, classes: list[str]) -> Answers:
    """A model's answers in terms of `classes`, of which it may know only some."""
    estimates = model.estimates(rows.table)
    if not classes:
        return Answers(rows.y, estimates)
    places = np.array([classes.index(label) for label in model.classes])
    probabilities = np.zeros((len(rows), len(classes)))
    probabilities[:, places] = estimates
    return Answers(rows.y, probabilities, target.positive, places[model.decision.decide(estimates)])
