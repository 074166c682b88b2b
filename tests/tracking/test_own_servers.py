"""Run, predict and promote against a real MLflow server with authentication."""

import os
import shutil
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import httpx
import pandas as pd
import pytest
from mlflow import MlflowClient

from foldwise import InputError, Problem
from foldwise.cli.entry import outcome_of
from foldwise.flows import modelling_flow
from foldwise.prefect_server import private_server
from foldwise.steps.data.loading import load_dataset
from foldwise.tracking.inputs import repeated_run
from foldwise.tracking.models import load_model
from foldwise.tracking.provenance import champion_baseline, provenance
from foldwise.tracking.pruning import prune
from foldwise.tracking.runs import tracked_run
from foldwise.tracking.workspace import Workspace
from processes import free_port, started, wait_for
from support import foldwise, mixed_table

PASSWORDS = {"mlflow": "mlflow-pass-9182", "s3": "s3-key-5546"}
SCRIPTS = Path(sys.executable).parent
AUTHENTICATION = """[mlflow]
default_permission = NO_PERMISSIONS
database_uri = sqlite:///auth.db
admin_username = admin
admin_password = the-admin-password
authorization_function = mlflow.server.auth:authenticate_request_basic_auth
auth_cache_ttl_seconds = 600
"""


def is_up(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


@pytest.fixture(scope="module")
def mlflow_server(empty_stores, tmp_path_factory):
    """The folder and address of a server that lets the user ann see only what she has made."""
    folder, url = tmp_path_factory.mktemp("servers"), f"http://127.0.0.1:{free_port()}"
    (folder / "auth.ini").write_text(AUTHENTICATION)
    theirs = {k: v for k, v in os.environ.items() if not k.startswith("MLFLOW_")} | {
        "HOME": str(folder),
        "MLFLOW_AUTH_CONFIG_PATH": str(folder / "auth.ini"),
        "MLFLOW_FLASK_SERVER_SECRET_KEY": "for the test",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    shutil.copyfile(Workspace(empty_stores).database, folder / "mlflow.db")
    server = [SCRIPTS / "mlflow", "server", "--app-name", "basic-auth", "--workers", 1]
    with started(
        [*server, "--port", url.rpartition(":")[2]], folder / "log", cwd=folder, env=theirs
    ):
        wait_for(lambda: is_up(f"{url}/health"), "MLflow")
        httpx.post(
            f"{url}/api/2.0/mlflow/users/create",
            json={"username": "ann", "password": PASSWORDS["mlflow"]},
            auth=("admin", "the-admin-password"),
            trust_env=False,
        ).raise_for_status()
        yield folder, url


def as_ann(url):
    return url.replace("//", f"//ann:{PASSWORDS['mlflow']}@")


@pytest.fixture
def refusing(mlflow_server, monkeypatch):
    """Reach the server through a proxy, which answers a request with the status that the
    function `refusing.status` gives for its path, if any."""
    rules = SimpleNamespace(status=lambda path: None)

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if status := rules.status(self.path):
                return self.send_error(status)
            answer = onward.request(
                self.command, self.path, content=body, headers=dict(self.headers)
            )
            self.send_response(answer.status_code)
            self.send_header("Content-Type", answer.headers.get("Content-Type", ""))
            self.end_headers()
            return self.wfile.write(answer.content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

        def log_message(self, *_):
            pass

    with (
        httpx.Client(base_url=mlflow_server[1], trust_env=False, timeout=60) as onward,
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy,
    ):
        Thread(target=proxy.serve_forever, daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", as_ann(f"http://127.0.0.1:{proxy.server_port}"))
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        monkeypatch.setattr("foldwise.tracking.store.SECONDS_BEFORE_RETRIES", (0, 0))
        yield rules
        proxy.shutdown()


def test_a_server_without_logged_models_is_refused_before_any_run(refusing, tmp_path):
    refusing.status = lambda path: "logged-models" in path and 404
    with (
        pytest.raises(InputError, match=r"too old.* It runs MLflow \d"),
        tracked_run(Workspace(tmp_path), "too old", "first", "modelling"),
    ):
        pass


def test_a_comparison_is_retried_and_a_failed_one_is_not_settled(
    refusing, shared_prefect, tmp_path
):
    problem = Problem(
        data=mixed_table(300), target="y", name="flaky", models="logistic", workspace=tmp_path
    )
    download = f"{modelling_flow(problem).run_id}/artifacts/trained_on.npz"
    for faults, failed in [(2, False), (99, True)]:
        left = iter([503] * faults)
        refusing.status = lambda path, left=left: download in path and next(left, None)
        promotion = modelling_flow(problem).promotion
        assert (promotion.failed, promotion.rows == 0) == (failed, failed), promotion.reason
        assert (repeated_run(Workspace(tmp_path), load_dataset(problem)) is None) == failed


def test_own_servers(mlflow_server, shared_prefect, trained, tmp_path, monkeypatch, capfd):
    (servers, mlflow_url), workspace = mlflow_server, tmp_path / "workspace"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", as_ann(mlflow_url))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORDS["s3"])

    def command(*arguments):
        outcome = outcome_of([*map(str, arguments), "--workspace", str(workspace)])
        assert outcome.status == 0, outcome.data
        print(outcome.text)
        return outcome.data

    models_before = len(list(servers.rglob("MLmodel")))
    run = ["run", trained.data, "--target", "y", "--models", "logistic"]
    first = foldwise(*run, "--workspace", workspace)
    assert first.returncode == 0, first.stderr
    second = command(*run)
    assert not second["promoted"] and second["promotion"]["rows"] == second["rows"]["test"]
    command("promote", "mixed", 2)
    command("predict", "mixed", trained.data, "--output", tmp_path / "out.csv")
    assert (pd.read_csv(tmp_path / "out.csv")["prediction"] == mixed_table(600)["y"]).mean() > 0.8
    compared = command("compare", *[second["run_id"][:8]] * 2)
    assert (compared["gain"], compared["rows"]) == (0, second["rows"]["train"])
    client = MlflowClient(as_ann(mlflow_url), as_ann(mlflow_url))
    assert client.get_model_version_by_alias("mixed", "champion").source == second["model_uri"]

    place = Workspace(workspace)
    model, _ = load_model(place, "mixed")
    assert provenance(place, second["model_uri"]).version == 2
    assert champion_baseline(place, "mixed").suite == model.suite
    with tracked_run(place, "mixed", "unregistered", "modelling") as third:
        old = third.log_model(model)
    removed = prune(place, "mixed", 0, remove=prune(place, "mixed", 0, remove=None))
    assert [pruned.uris for pruned in removed.models] == [[old.uri]]
    assert len(list(servers.rglob("MLmodel"))) == models_before + 2
    assert not list(workspace.rglob("*.db"))

    places = servers, workspace, private_server(shared_prefect).workspace.prefect
    files = [path for place in places for path in place.rglob("*") if path.is_file()]
    printed = "".join([first.stdout, first.stderr, *capfd.readouterr()])
    everything = b"".join(path.read_bytes() for path in files) + printed.encode()
    for secret in PASSWORDS.values():
        assert secret.encode() not in everything
