"""The Prefect flows. A call starts a private server unless PREFECT_API_URL names one."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from foldwise.prefect_server import import_prefect

import_prefect()

if TYPE_CHECKING:
    from foldwise.flows.exploration import exploration_flow
    from foldwise.flows.managed import managed_flow
    from foldwise.flows.modelling import modelling_flow, run_modelling
    from foldwise.flows.scoring import scoring_flow

__all__ = ["exploration_flow", "managed_flow", "modelling_flow", "run_modelling", "scoring_flow"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that one flow does not pay for the others' libraries."""
    if name not in __all__:
        raise AttributeError(f"module 'foldwise.flows' has no attribute {name!r}")
    module = name.removesuffix("_flow").removeprefix("run_")
    return getattr(import_module(f"foldwise.flows.{module}"), name)
