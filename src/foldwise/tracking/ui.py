"""The MLflow UI on the workspace's store, in this process, so that none is ever left behind."""

import os
from contextlib import suppress

import uvicorn

from foldwise.core.credentials import redacted
from foldwise.core.loopback import address_of, listening
from foldwise.core.stopwatch import progress
from foldwise.tracking.internals import server_app
from foldwise.tracking.store import open_store, tracking_uri
from foldwise.tracking.workspace import Workspace

# Left to itself, the UI opens on its pages for generative AI.
TRAINING_VIEW = "workflowType=machine_learning"


def show_ui(workspace: Workspace, port: int) -> str:
    """Serve until Ctrl-C or SIGTERM, and give the address. A tracking server has its own UI."""
    if (uri := tracking_uri(workspace)).startswith("http"):
        progress.info(f"MLFLOW_TRACKING_URI names a server, whose UI is at {redacted(uri)}")
        return redacted(uri)
    with listening(port) as listener, open_store(workspace) as store, suppress(KeyboardInterrupt):
        address = address_of(listener)
        registry_uri = os.environ.get("MLFLOW_REGISTRY_URI") or store.uri
        app = server_app(store.uri, registry_uri, workspace.artifacts.as_uri())
        config = uvicorn.Config(
            app, log_level="error", access_log=False, timeout_graceful_shutdown=1
        )
        newest = store.client.search_experiments(order_by=["last_update_time DESC"], max_results=1)
        page = f"/#/experiments/{newest[0].experiment_id}/runs?{TRAINING_VIEW}" if newest else ""
        progress.info(f"The MLflow UI is at {address}{page}\nStop it with Ctrl-C.")
        uvicorn.Server(config).run(sockets=[listener])
    return address
