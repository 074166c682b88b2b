"""One command from a table to a tracked model and a go/no-go verdict."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"
__all__ = ["AutoClassifier", "AutoRegressor", "InputError", "PathSearchCV", "Problem", "load_model"]

# The libraries read these when they are first imported, so they are set before anything else.
_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}
os.environ.update({name: value for name, value in _NO_TELEMETRY.items() if name not in os.environ})

if TYPE_CHECKING:
    from foldwise.applying.frames import load_model
    from foldwise.auto import AutoClassifier, AutoRegressor
    from foldwise.core.errors import InputError
    from foldwise.search import PathSearchCV
    from foldwise.steps.problem.problem import Problem

_HOMES = {
    "AutoClassifier": "auto",
    "AutoRegressor": "auto",
    "load_model": "applying.frames",
    "InputError": "core.errors",
    "PathSearchCV": "search",
    "Problem": "steps.problem.problem",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `foldwise --help` loads no numerical library."""
    if name not in _HOMES:
        raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
    return getattr(import_module(f"foldwise.{_HOMES[name]}"), name)
