"""Step 2: data selection."""

from foldwise import process
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.problem.problem import Problem
from foldwise.tasks.step import step
from foldwise.tracking.provenance import champion_baseline
from foldwise.tracking.workspace import Workspace


@step("2 data selection")
def select_data(problem: Problem, read: Dataset | None = None) -> Dataset:
    """Read and split the data. Unless the problem states a split, the champion's is kept.

    `read` is the dataset as it is without a champion, where that is at hand.
    """
    champion = champion_baseline(Workspace(problem.workspace), problem.model_name)
    if read and not champion:
        return read
    return process.select_data(problem, champion.split if champion else None)
