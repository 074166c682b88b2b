"""Step 6: training."""

from typing import Any

from foldwise.core.training import Training
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.selection.ranking import Selection
from foldwise.steps.training.fitting import Trained, refit_on_all_rows, train_winner
from foldwise.tasks.step import step


@step("6 training")
def train_model(
    training: Training, selection: Selection, suite: dict[str, Any], layout: dict[str, Any]
) -> Trained:
    """One model that takes raw rows. It stores the validation `suite` and the file's `layout`."""
    return train_winner(training, selection, suite, layout)


@step("refit")
def refit_model(model: SupervisedModel, dataset: Dataset, selection: Selection) -> SupervisedModel:
    """After evaluation, under `--refit`: the same recipe on all rows."""
    return refit_on_all_rows(model, dataset, selection)
