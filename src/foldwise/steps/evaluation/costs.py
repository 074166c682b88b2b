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


def compare_costs(cost: ErrorCost, dataset: Dataset, folds: Predicted, held: Predicted) -> Costs:
    """The model beats an alternative if it is cheaper on the hold-out, and clearly so on the
    hold-out and the folds together: a hold-out alone has too few of the costly errors to tell.
    """
    positive = held.answers.positive or 0
    both = (folds, held)
    scored = Scored(
        np.concatenate([side.answers.predicted[:, positive] for side in both]),
        np.concatenate([side.rows.y == positive for side in both]),
        np.r_[folds.resampler.block, held.resampler.block + folds.resampler.blocks],
        np.concatenate([side.rows.weight for side in both]),
    )
    ours = np.concatenate([side.answers.named for side in both])
    theirs: dict[str, Array] = {
        "flagging every row": np.full(len(ours), positive),
        "flagging no row": np.full(len(ours), 1 - positive),
    }
    if rule := dataset.rule:
        by_rule = [rule_answers(rule, dataset.training, side.rows).named for side in both]
        theirs["the rule"] = np.concatenate(by_rule)

    model, alternatives, unbeaten = held.resampler.estimate(cost, held.answers), {}, []
    for name, named in theirs.items():
        answers = replace(held.answers, decided=named[len(folds.rows) :])
        alternatives[name] = held.resampler.estimate(cost, answers)
        is_cheaper = cost.loss(model.value) < cost.loss(alternatives[name].value)
        is_clear = scored.clearly_cheaper(ours == positive, named == positive, cost.break_even)
        if not (is_cheaper and is_clear):
            unbeaten.append(name)
    return Costs(model, alternatives, unbeaten)
