"""Step 1: problem setup."""

from pathlib import Path

from foldwise.core.budget import check_budget
from foldwise.families.choice import named_families
from foldwise.steps.problem.problem import Problem
from foldwise.tasks.step import step


@step("1 problem setup")
def set_up_problem(problem: Problem | Path | str) -> Problem:
    """Check a problem, or a problem file, as far as can be done without its data."""
    if not isinstance(problem, Problem):
        problem = Problem.from_file(problem)
    check_budget(problem.budget)
    named_families(problem)
    return problem
