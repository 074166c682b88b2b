"""The part of `--budget` that the search may spend."""

from time import time

from foldwise.core.budget import Budget, too_small
from foldwise.steps.data.dataset import Dataset

# What follows the search: the final fit, evaluation, the report and the record.
SECONDS_TO_FINISH = 1.4
SECONDS_TO_FINISH_A_CELL = 3e-7
SHARE_TO_FINISH = 0.12


def start_budget(dataset: Dataset, started: float) -> Budget | None:
    """The search's part of the problem's budget, which began at `started`."""
    training = dataset.training
    if (seconds := training.options.budget) is None:
        return None
    cells = (len(training.rows) + len(dataset.holdout)) * len(training.features)
    for_table = SECONDS_TO_FINISH_A_CELL * cells
    reserve = SECONDS_TO_FINISH + for_table + SHARE_TO_FINISH * seconds
    spent = time() - started
    # A run that is only a little late still ends with its cheapest model.
    if spent + for_table > seconds:
        raise too_small(seconds, 1.5 * (spent + reserve))
    return Budget(seconds, started + seconds - reserve)
