"""Flows that find their own server, and their link to an MLflow run."""

import gc
import inspect
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING, Any
from uuid import UUID

from prefect import Flow
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed
from prefect.task_runners import ThreadPoolTaskRunner

from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError
from foldwise.flows.connection import connected, require_server
from foldwise.prefect_server import private_server
from foldwise.prefect_server.internals import abandon_tasks
from foldwise.steps.problem.problem import Problem
from foldwise.tasks.step import changed_copy
from foldwise.tracking.runs import KILLED_CAUSE, Run, tracked_run
from foldwise.tracking.store import start_store
from foldwise.tracking.workspace import Workspace

LONGEST_PARAMETER = 500
# What the running flow's `check` gave, so that the flow need not make it again.
checked_input: ContextVar[Any] = ContextVar("checked_input", default=None)


class ManagedFlow[**P, R](Flow[P, R]):
    """A flow whose call has a server and a workspace; see `managed_flow`."""

    check: Callable[P, object] | None = None

    if not TYPE_CHECKING:  # the inherited signatures stay in force

        def __call__(self, *args, **kwargs):
            if FlowRunContext.get():
                return self._call(None, args, kwargs)
            own = {k: v for k, v in kwargs.items() if k not in ("return_state", "wait_for")}
            workspace = self._workspace(args, own)
            with connected(workspace) as url, rare_collections(), warnings.catch_warnings():
                # The libraries import tqdm, which asks a notebook for widgets that no step uses.
                warnings.filterwarnings("ignore", "IProgress not found")
                is_first = self.check and not workspace.live.exists()
                found = self.check(*args, **own) if is_first else None
                workspace.prepare()
                require_server(url)
                if self.check:
                    if server := private_server(url):
                        server.wake()
                    start_store(workspace)  # while the server opens its database
                return self._call(found, args, kwargs)

        def _call(self, found, args, kwargs):
            token = checked_input.set(found)
            try:
                return super().__call__(*args, **kwargs)
            finally:
                checked_input.reset(token)

        def with_options(self, **options):
            return changed_copy(self, super().with_options(**options))

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Prefect would store every cell of a table, and every password, as it is."""
        return {name: _summary(value) for name, value in parameters.items()}

    def _workspace(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Workspace:
        call = inspect.signature(self.fn).bind(*args, **kwargs)
        call.apply_defaults()
        first = next(iter(call.arguments.values()), None)
        if isinstance(first, Path | str) and Path(first).suffix == ".toml":
            first = Problem.from_file(first)
        held = first.get("workspace") if type(first) is dict else getattr(first, "workspace", None)
        place = call.arguments.get("workspace") or held
        return Workspace(place if isinstance(place, Workspace | Path | str) else None)


class InterruptibleRunner(ThreadPoolTaskRunner[Any]):
    """After Ctrl-C or SIGTERM, do not wait for the tasks that are still at work."""

    def cancel_all(self) -> None:
        if not isinstance(sys.exception(), Exception | None):
            abandon_tasks(self)
        super().cancel_all()


def managed_flow[**P, R](
    name: str, check: Callable[..., object] | None = None, **options: Any
) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """Like `prefect.flow`, but a call has a server, and sends it no table or secret.

    The workspace is the flow's `workspace` argument, else that of its first argument, which may
    be a problem file. Before a workspace's first run, `check` is called with the flow's arguments,
    so that bad input is refused at once and creates no folder. A flow with a `check` also opens
    the MLflow store as its server starts.
    """
    defaults: dict[str, Any] = {"validate_parameters": False, "persist_result": False}
    defaults["task_runner"] = InterruptibleRunner()

    def decorate(function: Callable[P, R]) -> Flow[P, R]:
        flow = ManagedFlow(function, name=name, **defaults | options)
        flow.check = check
        return flow

    return decorate


@contextmanager
def rare_collections() -> Iterator[None]:
    """Looking for garbage among the libraries' long-lived objects doubles their import time."""
    before = gc.get_threshold()
    gc.set_threshold(max(before[0], 200_000) if before[0] else 0, *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _summary(value: Any) -> Any:
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, Workspace):
        return str(value.root)
    if isinstance(value, str | Path | float):
        return redacted(str(value))[:LONGEST_PARAMETER]
    if isinstance(value, list | tuple) and len(value) <= 20 and all(type(v) is str for v in value):
        return [_summary(item) for item in value]
    if inspect.ismethod(settings := getattr(value, "settings", None)):
        return {name: _summary(item) for name, item in settings().items()}
    return f"<{type(value).__name__}>"


@contextmanager
def flow_tracked_run(
    workspace: Workspace, experiment: str, run_name: str, kind: str
) -> Iterator[Run]:
    """An MLflow run that names the current flow run, and is named by it."""
    context = FlowRunContext.get()
    if context is None or context.flow_run is None:
        raise RuntimeError("flow_tracked_run works only inside a flow.")
    if context.flow_run.deployment_id:
        _require_lasting(workspace)
    client: Any = context.client
    flow_run = context.flow_run
    with tracked_run(workspace, experiment, run_name, kind, str(flow_run.id)) as run:
        flow_run.tags = [*flow_run.tags, f"mlflow:{run.id}"]
        client.update_flow_run(flow_run.id, tags=flow_run.tags)
        for dead in run.dead_flow_runs:
            with suppress(ObjectNotFound):  # it ran on another server
                if not client.read_flow_run(UUID(dead)).state.is_final():
                    client.set_flow_run_state(UUID(dead), Crashed(message=KILLED_CAUSE), force=True)
        yield run


def _require_lasting(workspace: Workspace) -> None:
    """A process worker gives each run a temporary folder to work in, and deletes it afterwards."""
    pattern = f"{Path(gettempdir()).resolve()}/tmp*prefect"
    is_temporary = any(folder.match(pattern) for folder in workspace.home.parents)
    if is_temporary and not os.environ.get("MLFLOW_TRACKING_URI"):
        raise InputError(
            f"The workspace {workspace.root} is deleted when this run ends, with its model.",
            "Give an absolute workspace, or set the job's working_dir or MLFLOW_TRACKING_URI.",
        )
