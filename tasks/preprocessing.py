"""Step 3: preprocessing with validation. The second task runs beside the search."""

from foldwise import process
from foldwise.steps.preprocessing.inspection import inspect_training
from foldwise.tasks.step import step

preprocess = step("3 preprocessing")(process.preprocess)
validate = step("3 validation")(inspect_training)
