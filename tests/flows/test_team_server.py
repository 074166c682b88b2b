"""docs/prefect.md, against Prefect's own server with a password, and its process worker."""

import json
import re
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest

from foldwise.tracking.models import load_model
from foldwise.tracking.workspace import Workspace
from processes import free_port, started, user_environment, wait_for
from support import ROOT, foldwise, foldwise_json, mixed_table

PREFECT = [sys.executable, "-m", "prefect"]
EXAMPLES = re.findall(r"^```py\n(.*?)^```", (ROOT / "docs/prefect.md").read_text(), re.S | re.M)


@dataclass
class Team:
    api: httpx.Client
    environment: dict

    def found(self, kind, **conditions):
        return self.api.post(f"/{kind}/filter", json=conditions).json()

    def start(self, deployment, **parameters):
        its = self.api.get(f"/deployments/name/{deployment}").json()["id"]
        run = self.api.post(f"/deployments/{its}/create_flow_run", json={"parameters": parameters})
        assert run.is_success, run.text
        return run.json()["id"]

    def ended(self, run):
        def final():
            state = self.api.get(f"/flow_runs/{run}").json()["state"]
            return state["type"] in ("COMPLETED", "FAILED", "CRASHED") and state

        return wait_for(final, "the end of the flow run")


@pytest.fixture(scope="module")
def team(empty_stores, tmp_path_factory):
    home, port = tmp_path_factory.mktemp("team"), free_port()
    shutil.copytree(Workspace(empty_stores).prefect, home / ".prefect")
    environment = user_environment(home) | {
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_API_AUTH_STRING": "team:open-sesame",
        "PREFECT_SERVER_API_AUTH_STRING": "team:open-sesame",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_WORKER_QUERY_SECONDS": "1",
    }
    server = [*PREFECT, "server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui"]
    worker = [*PREFECT, "worker", "start", "--pool", "models", "--type", "process"]
    options = {"auth": ("team", "open-sesame"), "trust_env": False, "timeout": 60}
    with (
        started(server, home / "server.log", env=environment, cwd=home),
        httpx.Client(base_url=environment["PREFECT_API_URL"], **options) as api,
    ):

        def answers():
            try:
                return api.get("/health").is_success
            except httpx.ConnectError:
                return False

        wait_for(answers, "the server")
        with started(worker, home / "worker.log", env=environment, cwd=home):
            wait_for(lambda: api.get("/work_pools/models").is_success, "the pool")
            yield Team(api, environment)


@pytest.fixture
def chat():
    """The address of a webhook on loopback, and the messages that it has received."""
    messages = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", messages
        server.shutdown()


@pytest.mark.usefixtures("empty_workspace")
def test_a_worker_runs_json_parameters_and_an_automation_tells_of_it(team, chat, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    environment, messages = team.environment | {"CHAT_WEBHOOK": chat[0]}, chat[1]
    script = [sys.executable, "-c", "\n".join(EXAMPLES)]
    subprocess.run(script, cwd=tmp_path, env=environment, check=True)
    form = team.found("deployments")[0]["parameter_openapi_schema"]
    assert {"data", "target", "metric"} <= form["definitions"]["Problem"]["properties"].keys()

    run = team.start("modelling/titanic")
    assert team.ended(run)["type"] == "COMPLETED"
    load_model(Workspace(tmp_path), "titanic")
    its = {"id": {"any_": [run]}}
    assert re.search(r"\[report\]\(http", team.found("artifacts", flow_runs=its)[0]["data"])
    logs = team.found("logs", logs={"flow_run_id": {"any_": [run]}})
    assert "7/7 Evaluation" in [line["message"] for line in logs]
    [message] = wait_for(lambda: messages, "the notification")
    assert message["text"].startswith("foldwise.promotion for titanic: ")


@pytest.mark.usefixtures("empty_workspace")
def test_a_schedule_is_left_to_a_pool(team, tmp_path):
    mixed_table(200, signal=0).to_csv(tmp_path / "noise.csv", index=False)
    (tmp_path / "p.toml").write_text('data = "noise.csv"\ntarget = "y"\nmodels = "logistic"\n')
    command = ["schedule", "p.toml", "--cron", "0 3 29 2 *", "--work-pool"]
    options = {"cwd": tmp_path, "env": team.environment}
    assert "Did you mean 'models'" in foldwise(*command, "modles", **options).stderr
    assert foldwise_json(*command, "models", **options) == {"deployments": ["retrain/noise"]}
    assert "No-go" in team.ended(team.start("retrain/noise"))["message"]
    no_go = {"filter": {"event": {"name": ["foldwise.no-go"]}}}
    [event] = wait_for(lambda: team.found("events", **no_go)["events"], "the event")
    assert event["resource"]["prefect.resource.id"] == "foldwise.model.noise"
    folders = tmp_path, Path(team.environment["HOME"])
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    assert not [path for path in files if b"open-sesame" in path.read_bytes()]
