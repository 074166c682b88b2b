"""Step 7: evaluation."""

from foldwise.core.findings import Finding
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.evaluation.evaluate import evaluate
from foldwise.steps.evaluation.results import Evaluation
from foldwise.steps.selection.leaderboard import Leaderboard
from foldwise.tasks.step import step


@step("7 evaluation")
def evaluate_model(
    model: SupervisedModel, dataset: Dataset, leaderboard: Leaderboard, findings: list[Finding]
) -> Evaluation:
    """Score the hold-out and give the verdict. A blocker among `findings` means no-go."""
    return evaluate(model, dataset, leaderboard, findings)
