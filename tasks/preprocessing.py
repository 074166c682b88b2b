"""Step 3: preprocessing with validation. The second task runs beside the search."""

from foldwise.core.training import Training
from foldwise.runtime.features import Encoder
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.preprocessing.encoders import default_encoders
from foldwise.steps.preprocessing.inspection import (
    Inspection,
    enforce_on_all_rows,
    inspect_training,
)
from foldwise.tasks.step import step


@step("3 preprocessing")
def preprocess(dataset: Dataset) -> dict[str, Encoder]:
    """Stop at a broken constraint of the user's; else give the unfitted preprocessors."""
    enforce_on_all_rows(dataset)
    return default_encoders(dataset.training)


@step("3 validation")
def validate(training: Training) -> Inspection:
    """Derive and run the Great Expectations suite, and look for leaks."""
    return inspect_training(training)
