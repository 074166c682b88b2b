"""Run, predict and promote against real MLflow and Prefect servers."""

import base64
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pandas as pd
from mlflow import MlflowClient

from foldwise.tracking.models import load_model
from foldwise.tracking.pruning import prune
from foldwise.tracking.runs import tracked_run
from foldwise.tracking.workspace import Workspace
from processes import free_port, started, wait_for
from support import foldwise, foldwise_json, mixed_table

PASSWORDS = {"mlflow": "mlflow-pass-9182", "prefect": "prefect-pass-7364", "s3": "s3-key-5546"}


def is_up(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


def test_own_servers(trained, tmp_path, bare_environment, monkeypatch):
    servers, workspace = tmp_path / "servers", tmp_path / "workspace"
    servers.mkdir()
    mlflow_port, prefect_port = free_port(), free_port()
    mlflow_url, prefect_url = (f"http://127.0.0.1:{port}" for port in (mlflow_port, prefect_port))
    login = f"admin:{PASSWORDS['prefect']}"
    theirs = bare_environment | {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "PREFECT_HOME": str(servers),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_API_AUTH_STRING": login,
    }
    ours = bare_environment | {
        "MLFLOW_TRACKING_URI": mlflow_url.replace("//", f"//ann:{PASSWORDS['mlflow']}@"),
        "PREFECT_API_URL": f"{prefect_url}/api",
        "PREFECT_API_AUTH_STRING": login,
        "AWS_SECRET_ACCESS_KEY": PASSWORDS["s3"],
    }
    scripts = Path(sys.executable).parent
    mlflow = [scripts / "mlflow", "server", "--workers", 1, "--port", mlflow_port]
    prefect = [scripts / "prefect", "server", "start", "--no-ui", "--port", prefect_port]
    printed = []

    def command(*arguments):
        done = foldwise(*arguments, "--workspace", workspace, env=ours)
        assert done.returncode == 0, done.stderr
        printed.append(done.stdout + done.stderr)

    with (
        started(mlflow, tmp_path / "mlflow.log", cwd=servers, env=theirs),
        started(prefect, tmp_path / "prefect.log", cwd=servers, env=theirs),
    ):
        wait_for(lambda: is_up(f"{mlflow_url}/health"), "MLflow")
        wait_for(lambda: is_up(f"{prefect_url}/api/health"), "Prefect")
        run = ["run", trained.data, "--target", "y", "--models", "logistic"]
        command(*run)
        second = foldwise_json(*run, "--workspace", workspace, env=ours)
        assert not second["promoted"] and second["promotion"]["rows"] == second["rows"]["test"]
        command("promote", "mixed", 2)
        command("predict", "mixed", trained.data, "--output", tmp_path / "out.csv")

        champion = MlflowClient(mlflow_url, mlflow_url).get_model_version_by_alias(
            "mixed", "champion"
        )
        assert champion.source == second["model_uri"]
        flow_run = httpx.get(
            f"{prefect_url}/api/flow_runs/{second['flow_run_id']}",
            auth=tuple(login.split(":")),
            trust_env=False,
        ).json()
        assert flow_run["state_type"] == "COMPLETED"
        assert flow_run["parameters"]["problem"]["target"] == "y"

        model, _ = load_model(Workspace(trained.workspace), "mixed")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", ours["MLFLOW_TRACKING_URI"])
        place = Workspace(workspace)
        with tracked_run(place, "mixed", "unregistered", "modelling") as third:
            old = third.log_model(model)
        removed = prune(place, "mixed", 0, remove=prune(place, "mixed", 0, remove=None))
        assert [pruned.uris for pruned in removed.models] == [[old.uri]]
        assert len(list(servers.rglob("MLmodel"))) == 2

    assert (pd.read_csv(tmp_path / "out.csv")["prediction"] == mixed_table(600)["y"]).mean() > 0.8
    assert not list(workspace.rglob("*.db"))
    files = [path for place in (servers, workspace) for path in place.rglob("*") if path.is_file()]
    everything = b"".join(path.read_bytes() for path in files) + "".join(printed).encode()
    for secret in [*map(str.encode, PASSWORDS.values()), base64.b64encode(login.encode())]:
        assert secret not in everything
