"""Step 4: model choice."""

from foldwise.core.budget import Budget
from foldwise.core.training import Training
from foldwise.families.choice import Choice
from foldwise.runtime.features import Encoder
from foldwise.steps.choice.sharing import plan_search
from foldwise.tasks.step import step


@step("4 model choice")
def choose_models(
    training: Training, encoders: dict[str, Encoder], budget: Budget | None = None
) -> Choice:
    """The candidates and their grids, sized to the table, and why any family was left out."""
    return plan_search(training, encoders, budget)
