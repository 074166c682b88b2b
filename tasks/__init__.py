"""The seven steps of the modelling process, as Prefect tasks. See docs/python.md."""

from foldwise.prefect_server import import_prefect

import_prefect()

from foldwise.tasks.choice import choose_models  # noqa: E402
from foldwise.tasks.data import select_data  # noqa: E402
from foldwise.tasks.evaluation import evaluate_model  # noqa: E402
from foldwise.tasks.preprocessing import preprocess, validate, validate_dataset  # noqa: E402
from foldwise.tasks.problem import set_up_problem  # noqa: E402
from foldwise.tasks.selection import select_hyperparameters  # noqa: E402
from foldwise.tasks.training import refit_model, train_model  # noqa: E402

__all__ = [
    "choose_models",
    "evaluate_model",
    "preprocess",
    "refit_model",
    "select_data",
    "select_hyperparameters",
    "set_up_problem",
    "train_model",
    "validate",
    "validate_dataset",
]
