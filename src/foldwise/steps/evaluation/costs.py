"""Compare the cost of the model's errors with flagging every row, no row, or by the rule."""

from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics.cost import ErrorCost
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.evaluation.predicted import Predicted
from foldwise.steps.evaluation.results import Costs
from foldwise.steps.evaluation.rivals import rule_answers
from foldwise.steps.training.decisions.thresholds import Scored


def compare_costs(cost: ErrorCost, dataset: Dataset, *sides: Predicted) -> Costs:
    """The model beats an alternative if it is cheaper on the last side, and clearly so on all the
    `sides` together: a hold-out without the folds has too few of the costly errors to tell.
    """
    held = sides[-1]
    positive = held.answers.positive or 0
    scored = Scored(
        np.concatenate([side.answers.predicted[:, positive] for side in sides]),
        np.concatenate([side.rows.y == positive for side in sides]),
        np.concatenate([side.resampler.block * len(sides) + n for n, side in enumerate(sides)]),
        np.concatenate([side.rows.weight for side in sides]),
    )
    ours = np.concatenate([side.answers.named for side in sides])
    theirs: dict[str, Array] = {
        "flagging every row": np.full(len(ours), positive),
        "flagging no row": np.full(len(ours), 1 - positive),
    }
    if rule := dataset.rule:
        by_rule = [rule_answers(rule, dataset.training, side.rows).named for side in sides]
        theirs["the rule"] = np.concatenate(by_rule)

    model, alternatives, unbeaten = held.resampler.estimate(cost, held.answers), {}, []
    for name, named in theirs.items():
        answers = replace(held.answers, decided=named[-len(held.rows) :])
        alternatives[name] = held.resampler.estimate(cost, answers)
        is_cheaper = cost.loss(model.value) < cost.loss(alternatives[name].value)
        is_clear = scored.clearly_cheaper(ours == positive, named == positive, cost.break_even)
        if not (is_cheaper and is_clear):
            unbeaten.append(name)
    return Costs(model, alternatives, unbeaten)
