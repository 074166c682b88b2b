"""Share the planned work, or what a budget affords, among the families."""

from dataclasses import replace

from foldwise.core.budget import Budget
from foldwise.core.training import Training
from foldwise.families.choice import Choice, usual_plan, with_candidates
from foldwise.runtime.features import Encoder


def plan_search(
    training: Training, encoders: dict[str, Encoder], budget: Budget | None = None
) -> Choice:
    """The candidates for step 5, and why any family was left out."""
    families, usual = usual_plan(training, encoders)
    work = usual.work if budget is None else budget.work(usual.work)
    left_out = dict(usual.left_out)
    if work < usual.work / 2 and not training.options.models:
        # A few families done well beat many done badly.
        left_out |= {f.name: "the budget is tight" for f in families if not f.essential}
        families = [replace(f, share=f.essential) for f in families if f.essential]
    choice = replace(usual, work=work, left_out=left_out, budget=budget)
    return with_candidates(choice, families, training)
