"""`--budget`: the one place where the clock shapes a run."""

import os
from dataclasses import dataclass
from time import time
from typing import TYPE_CHECKING

from foldwise.errors import InputError

if TYPE_CHECKING:
    from foldwise.dataset import Dataset

SMALLEST_BUDGET = 8.0
# What follows the search: the final fit, evaluation, the report and the record.
SECONDS_TO_FINISH = 1.4
SECONDS_TO_FINISH_A_CELL = 3e-7
SHARE_TO_FINISH = 0.12


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Budget:
    """`deadline` is the time at which the search has to end."""

    seconds: float
    deadline: float

    @property
    def left(self) -> float:
        return self.deadline - time()

    def work(self, usual: float) -> float:
        """Reference seconds for the portfolio. What a generous budget leaves goes to variants."""
        affordable = max(self.left, 0.3) * min(cores(), 5)
        return min(0.7 * affordable, max(usual, 0.4 * affordable))


def check_budget(seconds: float | None) -> None:
    if seconds is not None and seconds < SMALLEST_BUDGET:
        raise _too_small(seconds, SMALLEST_BUDGET)


def start_budget(dataset: "Dataset", started: float) -> Budget | None:
    """The search's part of the problem's budget, which began at `started`."""
    training = dataset.training
    if (seconds := training.problem.budget) is None:
        return None
    cells = (len(training.rows) + len(dataset.holdout)) * len(training.features)
    for_table = SECONDS_TO_FINISH_A_CELL * cells
    reserve = SECONDS_TO_FINISH + for_table + SHARE_TO_FINISH * seconds
    spent = time() - started
    # A run that is only a little late still ends with its cheapest model.
    if spent + for_table > seconds:
        raise _too_small(seconds, 1.5 * (spent + reserve))
    return Budget(seconds, started + seconds - reserve)


def _too_small(seconds: float, enough: float) -> InputError:
    return InputError(
        f"A budget of {seconds:g} s is too small to start, read the table and log a model.",
        f"Give --budget {enough:.0f} or more, or leave it out.",
    )
