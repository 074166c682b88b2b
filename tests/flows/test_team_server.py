"""docs/unattended.md, against Prefect's own server with a password, and its process worker."""

import json
import re
import shutil
import subprocess
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from foldwise.tracking.workspace import Workspace
from processes import free_port, started, user_environment, wait_for
from support import ROOT

PREFECT = [sys.executable, "-m", "prefect"]
EXAMPLES = re.findall(r"^```py\n(.*?)^```", (ROOT / "docs/unattended.md").read_text(), re.S | re.M)


@dataclass
class Team:
    api: httpx.Client
    environment: dict

    def found(self, kind, **conditions):
        return self.api.post(f"/{kind}/filter", json=conditions).json()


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


# One process does it all, since each new one spends seconds on imports.
AFTER_THE_EXAMPLES = """
import pandas as pd
from prefect.deployments import run_deployment
from foldwise.cli.entry import outcome_of
from foldwise.flows import scoring_flow

Path("p.toml").write_text('data = "data/titanic.csv"\\ntarget = "Survived"')
command = ["schedule", "p.toml", "--cron", "0 3 29 2 *", "--work-pool"]
assert "Did you mean 'models'" in outcome_of([*command, "modles"]).data["hint"]
assert outcome_of([*command, "models"]).data == {"deployments": ["retrain/titanic"]}

run = run_deployment("modelling/titanic", poll_interval=0.5, timeout=500)
assert run.state.is_completed(), run.state.message
print(run.id)

rows = pd.read_csv("data/titanic.csv")
rows.assign(Age=rows.Age + 12, Fare=rows.Fare + 1, Survived=1 - rows.Survived).to_csv("new.csv")
scoring_flow(problem | {"predict": {"data": "new.csv", "output": "scored.csv"}})
modelling_flow(problem | {"require": ["accuracy>=0.99"], "drop": ["Name", "Ticket"], "folds": 2})
"""


@pytest.mark.usefixtures("empty_workspace")
def test_a_worker_runs_json_parameters_and_an_automation_tells_of_each_event(team, chat, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    environment, messages = team.environment | {"CHAT_WEBHOOK": chat[0]}, chat[1]
    script = [sys.executable, "-c", "\n".join([*EXAMPLES, AFTER_THE_EXAMPLES])]
    run = subprocess.check_output(script, cwd=tmp_path, env=environment, text=True).split()[-1]

    deployments = team.found("deployments")
    assert [each["work_pool_name"] for each in deployments] == ["models", "models"]
    [form] = [each["parameter_openapi_schema"] for each in deployments if not each["schedules"]]
    assert {"data", "target", "metric"} <= form["definitions"]["Problem"]["properties"].keys()
    its = {"id": {"any_": [run]}}
    assert re.search(r"\[report\]\(http", team.found("artifacts", flow_runs=its)[0]["data"])
    logs = team.found("logs", logs={"flow_run_id": {"any_": [run]}})
    assert "7/7 Evaluation" in [line["message"] for line in logs]
    wait_for(lambda: len(messages) >= 4, "the notifications")
    assert sorted(message["text"].partition(":")[0] for message in messages) == [
        f"foldwise.{kind} for titanic" for kind in ("decay", "drift", "no-go", "promotion")
    ]
