"""Step 2: data selection."""

from foldwise import process
from foldwise.tasks.step import step

select_data = step("2 data selection")(process.select_data)
