"""A new go challenges the champion, on rows that neither trained on."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from foldwise.core.errors import listed
from foldwise.core.metrics import Answers
from foldwise.core.rows import Rows, Target
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.evaluation.intervals import Resampler
from foldwise.steps.evaluation.predicted import answers_of
from foldwise.steps.evaluation.results import Estimate
from foldwise.steps.problem.requirements import requirements_of
from foldwise.tracking.out_of_fold import in_classes
from foldwise.tracking.promotion.exposure import Exposure, typed_as

# How much worse, as a share of the champion's score, a model of newer data may be.
MARGIN = 0.01
FEWEST_FAIR_ROWS = 20
# The chance that luck alone wins the first challenge on a hold-out: one tail of a 95% interval.
FIRST_RISK = 0.025
MOVED = "; the hold-out has moved, which --id would prevent"


@dataclass(frozen=True)
class Comparison:
    """Both scores are on the same `rows`. A positive `gain` favours the challenger.

    `failed` says that the champion could not be scored. `arguable` says that it stays for a reason
    that the user may want to overrule.
    """

    promote: bool
    reason: str
    rows: int = 0
    champion_score: float | None = None
    challenger_score: float | None = None
    gain: Estimate | None = None
    newer_data: bool | None = None
    failed: bool = False
    arguable: bool = False


def no_comparison(why: str, rows: int = 0, failed: bool = False) -> Comparison:
    reason = f"The champion stays, as no fair comparison exists: {why}."
    return Comparison(False, reason, rows, failed=failed, arguable=True)


def risk_of_luck(looks: int) -> float:
    """The chance that an equal model is let through, at the hold-out's `looks`-th use.

    It falls so fast that the chances of any number of challenges sum to under 7%.

    >>> [round(risk_of_luck(looks), 4) for looks in (1, 2, 3, 11)]
    [0.025, 0.025, 0.0088, 0.0008]
    """
    return float(FIRST_RISK / max(1, looks - 1) ** 1.5)


def beyond_noise(gain: Estimate, blocks: int, looks: int) -> bool:
    """Whether the gain's interval, widened from 95% to the level of this look, is above zero."""
    if gain.value is None or gain.low is None:
        return False
    widening = stdtrit(blocks - 1, risk_of_luck(looks)) / stdtrit(blocks - 1, FIRST_RISK)
    return bool(gain.value - widening * (gain.value - gain.low) > 1e-12)


def challenge(
    champion: SupervisedModel,
    exposure: Exposure,
    challenger: SupervisedModel,
    dataset: Dataset,
    looks: int = 1,
    same_requirements: bool = False,
    same_data: bool = False,
) -> Comparison:
    """Both models are the evaluated ones; `dataset` is the challenger's.

    `looks` counts the runs scored on its hold-out, this one included. `same_requirements` says that
    the champion's go was given under today's requirements, and `same_data` on today's very rows.
    """
    training = dataset.training
    problem, metric = dataset.problem, training.metric
    if obstacle := _obstacle(champion, exposure, dataset):
        return no_comparison(obstacle, failed=True)

    novelty = exposure.meet(dataset)
    if same_data:
        novelty = replace(novelty, newer=False)
    rows = dataset.holdout.take(np.flatnonzero(novelty.fair))
    has_key = problem.test is not None or problem.id or exposure.unit or exposure.time
    moved = MOVED if len(rows) < len(dataset.holdout) / 2 and not has_key else ""
    if len(rows) < min(FEWEST_FAIR_ROWS, len(dataset.holdout)):
        held = f"{len(dataset.holdout):,} hold-out rows"
        return no_comparison(f"only {len(rows)} of the {held} are new to it{moved}", len(rows))
    classes = list(dict.fromkeys([*training.target.classes, *champion.classes]))
    ours = _answers(challenger, rows, training.target, classes)
    theirs = _answers(champion, typed_as(champion.columns, rows, dataset), training.target, classes)
    resampler = Resampler.of(training.splitter, rows, problem.seed)
    gain = resampler.gain(metric, ours, theirs)
    our_score, their_score = metric.score(ours), metric.score(theirs)

    def outcome(promote: bool, reason: str) -> Comparison:
        found = Comparison(promote, reason, len(rows), their_score, our_score, gain, novelty.newer)
        return found if promote else _noting_dropped(found, exposure, dataset)

    # A champion that passed these very requirements on this data misses one only by chance.
    if novelty.newer or not same_requirements:
        for wanted in requirements_of(problem, training.target.task):
            scores = wanted.metric.score(ours), wanted.metric.score(theirs)
            if wanted.met_by(scores[0]) and not wanted.met_by(scores[1]):
                reason = f"The champion misses the requirement {wanted}; this model meets it."
                return outcome(True, reason)
    if our_score is None or their_score is None or gain.value is None or gain.low is None:
        return no_comparison(f"{metric.title} cannot be judged on the rows new to it", len(rows))
    scored = (
        f"{metric.title} {our_score:.4g} against the champion's {their_score:.4g}, "
        f"on {len(rows):,} rows that neither trained on{moved}"
    )
    if beyond_noise(gain, resampler.blocks, looks):
        return outcome(True, f"It beats the champion beyond noise: {scored}.")
    if novelty.newer and gain.value >= -MARGIN * abs(their_score):
        return outcome(True, f"It has seen newer data and is at most {MARGIN:.0%} worse: {scored}.")
    if novelty.newer:
        reason = f"The champion stays: this model is over {MARGIN:.0%} worse ({scored})."
        return outcome(False, reason)
    if gain.is_clear_gain:
        reason = f"The champion stays: among {looks} runs on one hold-out, luck gives such a gain"
        return replace(outcome(False, f"{reason} ({scored})."), arguable=True)
    return outcome(False, f"The champion stays: no newer data and no clear gain ({scored}).")


def _noting_dropped(stays: Comparison, exposure: Exposure, dataset: Dataset) -> Comparison:
    """A champion may owe its score to a column that was dropped for good reason, such as a leak."""
    if used := [name for name in exposure.features if name in dataset.excluded]:
        reason = f"{stays.reason} It uses {listed(used)}, which this run leaves out."
        return replace(stays, reason=reason, arguable=True)
    return stays


def _obstacle(champion: SupervisedModel, exposure: Exposure, dataset: Dataset) -> str | None:
    """What stops the champion from being scored today. A broken export must not unseat it."""
    training, table = dataset.training, dataset.holdout.table
    needed = dict.fromkeys(spec.name for spec in [*champion.columns, *exposure.columns])
    if absent := [name for name in needed if name not in table]:
        return f"today's data lacks {listed(absent)}, which the champion needs"
    try:
        sides = [typed_as(champion.columns, s, dataset) for s in (dataset.holdout, training.rows)]
    except ValueError as error:
        return f"the champion cannot read today's data ({str(error).rstrip('.')})"
    blank = [
        spec.name
        for spec in champion.columns
        if all(side.table[spec.name].isna().all() for side in sides)
    ]
    if blank:
        return f"{listed(blank)}, which the champion uses, is unreadable or blank throughout"
    if bool(champion.classes) != bool(training.target.classes):
        return f"its task is {champion.task}, and today's is {training.target.task}"
    if champion.classes and len(set(champion.classes) & set(training.target.classes)) < 2:
        return f"its classes are others ({listed(champion.classes)})"
    return None


def _answers(model: SupervisedModel, rows: Rows, target: Target, classes: list[str]) -> Answers:
    """A model's answers in terms of `classes`, of which it may know only some."""
    answers = replace(
        answers_of(model, rows, model.estimates(rows.table)), positive=target.positive
    )
    return in_classes(answers, model.classes, classes)
