"""Step 4: model choice."""

from foldwise.core.budget import Budget
from foldwise.core.training import Training
from foldwise.families.choice import Choice, choose_candidates
from foldwise.runtime.features import Encoder
from foldwise.tasks.step import step


@step("4 model choice")
def choose_models(
    training: Training, encoders: dict[str, Encoder], budget: Budget | None = None
) -> Choice:
    """The candidates and their grids, sized to the table, and why any family was left out."""
    return choose_candidates(training, encoders, budget)
