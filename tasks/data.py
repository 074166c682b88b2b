"""Step 2: data selection."""

from foldwise.steps.data.dataset import Dataset
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.problem.problem import Problem
from foldwise.tasks.step import step


@step("2 data selection")
def select_data(problem: Problem, loaded: Dataset | None = None) -> Dataset:
    """Read and split the data. The command line passes what it `loaded` as the server started."""
    return loaded or load_dataset(problem)
