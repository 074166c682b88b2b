"""`--budget`: the one place where the clock shapes a run."""

import os
from dataclasses import dataclass
from time import time

from foldwise.core.errors import InputError

SMALLEST_BUDGET = 8.0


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
        raise too_small(seconds, SMALLEST_BUDGET)


def too_small(seconds: float, enough: float) -> InputError:
    return InputError(
        f"A budget of {seconds:g} s is too small to start, read the table and log a model.",
        f"Give --budget {enough:.0f} or more, or leave it out.",
    )
