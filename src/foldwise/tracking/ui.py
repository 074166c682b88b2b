"""The MLflow UI on the workspace's store, in this process, so that none is ever left behind."""

import json
from contextlib import suppress

import uvicorn
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from foldwise.core.access import Guard, login_link, new_secret, secret_file
from foldwise.core.credentials import redacted
from foldwise.core.errors import unknown_name
from foldwise.core.loopback import address_of, listening
from foldwise.core.stopwatch import progress
from foldwise.tracking.databases import is_database
from foldwise.tracking.experiments import experiment_ids, mark_as_machine_learning
from foldwise.tracking.internals import TRAINING_VIEW, VIEW_STORAGE_KEY, server_app
from foldwise.tracking.runs import KIND_TAG
from foldwise.tracking.store import Store, open_store, registry_uri, require_store, tracking_uri
from foldwise.tracking.workspace import Workspace

START = "/start"
# It has the browser remember the view for machine learning, and goes on to the page asked for.
START_PAGE = f"""<!doctype html><title>MLflow</title><script>
localStorage.setItem("{VIEW_STORAGE_KEY}", '{json.dumps(TRAINING_VIEW)}');
location.replace("/" + location.hash);
</script>"""


def show_ui(workspace: Workspace, port: int, name: str | None = None) -> str:
    """Serve until Ctrl-C or SIGTERM, and give the address. A tracking server has its own UI."""
    if not is_database(uri := tracking_uri(workspace)):
        progress.info(f"MLFLOW_TRACKING_URI names a server, whose UI is at {redacted(uri)}")
        return redacted(uri)
    if name is not None:
        require_store(workspace)
    with listening(port) as listener, suppress(KeyboardInterrupt):
        address, secret = address_of(listener), new_secret()
        with open_store(workspace) as store:
            page = _newest_run_page(store, name)
            if store.is_own:
                mark_as_machine_learning(store)
        app = server_app(uri, registry_uri(workspace), workspace.artifacts.as_uri())
        config = uvicorn.Config(
            Guard(_with_start_page(app), secret),
            log_level="error",
            access_log=False,
            timeout_graceful_shutdown=1,
        )
        kept = workspace.home / f"ui-secret-{listener.getsockname()[1]}"
        with workspace.explaining_faults(), secret_file(kept, secret):
            progress.info(
                f"The MLflow UI is at {login_link(address + START, secret, page)}\n"
                f"The link holds its password, which is also in {kept}. Stop it with Ctrl-C."
            )
            uvicorn.Server(config).run(sockets=[listener])
    return address


def _newest_run_page(store: Store, name: str | None) -> str:
    """The part of the UI's address after the #."""
    experiments = experiment_ids(store)
    if name is not None and name not in experiments:
        raise unknown_name("run named", name, sorted(set(experiments) - {"Default"}))
    chosen = list(experiments.values()) if name is None else [experiments[name]]
    for run in store.client.search_runs(chosen, f"tags.`{KIND_TAG}` LIKE '%'", max_results=1):
        return f"#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}"
    return "#/experiments" if name is None else f"#/experiments/{chosen[0]}/runs"


def _with_start_page(app: ASGIApp) -> ASGIApp:
    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        is_start = scope["type"] == "http" and scope["path"] == f"{START}/"
        await (HTMLResponse(START_PAGE) if is_start else app)(scope, receive, send)

    return routed
