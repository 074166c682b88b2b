"""One plain sentence on how good the model is, beside what the user could do without it."""

from collections.abc import Callable

import numpy as np

from foldwise.core.metrics import Answers, Metric
from foldwise.core.metrics.confusion import ACCURACY, PRECISION, RECALL
from foldwise.core.metrics.losses import MAE
from foldwise.core.metrics.ranking import ranked_counts
from foldwise.core.training import Training
from foldwise.core.wording import number
from foldwise.runtime.decision import USUAL_THRESHOLD

# Accuracy says little of a class that is rarer than this, as guessing is nearly always right.
RARE = 0.2
USEFUL_RECALL = 0.3


def plain_summary(
    training: Training,
    threshold: float | None,
    ours: Answers,
    rivals: dict[str, Answers],
    rule: Answers | None,
) -> str:
    """`rivals` are the plain ones, the constant first."""
    target, opening = training.target, f"On {training.splitter.split.audience},"

    def beside(metric: Metric, show: Callable[[float | None], str], verb: str) -> str:
        name = min(rivals, key=lambda name: metric.loss(metric.score(rivals[name])))
        who = "guessing" if target.classes and name == next(iter(rivals)) else f"the {name}"
        score = show(metric.score(rivals[name]))
        if rule is None:
            return f"{who} {verb} {score}"
        return f"your rule {verb} {show(metric.score(rule))}, {who} {score}"

    if not target.classes:
        if ours.y.min() == 0 and 0 < np.mean(ours.y > 0) < 0.5:
            return f"{opening} {_top_tenth(ours, rule, f'all {target.name!r}')}."
        error = f"it misses '{target.name}' by {_amount(MAE.score(ours))} on average"
        return f"{opening} {error}; {beside(MAE, _amount, 'misses by')}."

    share = float(np.average(ours.y == target.positive, weights=ours.weight))
    if target.positive is None or (threshold in (None, USUAL_THRESHOLD) and share >= RARE):
        right = f"it is right for {_of_100(ACCURACY.score(ours))} of 100"
        return f"{opening} {right}; {beside(ACCURACY, _of_100, 'gets')}."
    cases = f"'{target.classes[target.positive]}' cases"
    if not share:
        return f"{opening} it cannot be judged: the hold-out has no {cases}."
    if threshold is None and (RECALL.score(ours) or 0) < USEFUL_RECALL:
        return f"{opening} {_top_tenth(ours, rule, f'the {cases}')}."
    found, right = (_of_100(metric.score(ours) or 0) for metric in (RECALL, PRECISION))
    theirs = f"flagging at random gets {_of_100(share)} right"
    if rule is not None:
        by_rule = [_of_100(metric.score(rule) or 0) for metric in (RECALL, PRECISION)]
        theirs = f"your rule finds {by_rule[0]} and gets {by_rule[1]} right"
    return (
        f"{opening} it finds {found} of 100 {cases}, and {right} of 100 flags are right; {theirs}."
    )


def _top_tenth(ours: Answers, rule: Answers | None, what: str) -> str:
    by_rule = "" if rule is None else f"your rule's holds {_of_100(_top_share(rule))}%, "
    return (
        f"the tenth that it ranks highest holds {_of_100(_top_share(ours))}% of {what}; "
        f"{by_rule}a random tenth holds 10%"
    )


def _top_share(answers: Answers) -> float:
    """Rows with equal scores share what they hold, so their order in the file does not count."""
    amount, score = answers.y, answers.predicted
    if answers.positive is not None:
        amount, score = amount == answers.positive, score[:, answers.positive]
    weight = np.ones(len(amount)) if answers.weight is None else answers.weight
    _, held, rest = ranked_counts(amount, score, weight)
    rows, caught = (np.r_[0, each.cumsum()] for each in (held + rest, held))
    return float(np.interp(rows[-1] / 10, rows, caught) / caught[-1])


def _of_100(share: float | None) -> str:
    """A whole number, unless rounding would make it none or all."""
    count = 100 * (share or 0)
    if 0 < count < 1:
        return f"{count:.1g}"
    return f"{np.floor(10 * count) / 10:g}" if 99 < count < 100 else f"{count:.0f}"


def _amount(value: float | None) -> str:
    return number(value, 3)
