"""Step 1: problem setup."""

from foldwise import process
from foldwise.tasks.step import step

set_up_problem = step("1 problem setup")(process.set_up_problem)
