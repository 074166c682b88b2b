"""Step 3: preprocessing with validation, which runs beside the search."""

from foldwise import process
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.preprocessing.inspection import Inspection, inspect_dataset, inspect_training
from foldwise.tasks.step import step
from foldwise.tracking.provenance import champion_baseline
from foldwise.tracking.workspace import Workspace

preprocess = step("3 preprocessing")(process.preprocess)
validate = step("3 validation")(inspect_training)


@step("3 validation")
def validate_dataset(dataset: Dataset) -> Inspection:
    """Validate the training rows, and hold today's table to the suite of the name's champion."""
    problem = dataset.problem
    champion = champion_baseline(Workspace(problem.workspace), problem.model_name)
    return inspect_dataset(dataset, champion)
