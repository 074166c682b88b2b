import json
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import httpx

from foldwise.prefect_server import private_server
from foldwise.tracking.workspace import Workspace
from processes import dead_port, names_in

TWO_WORKSPACES = """
import json, os, sys
import pandas as pd, psutil
from foldwise import Problem
from foldwise.flows import modelling_flow

table = pd.read_csv(sys.argv[1]).assign(colour=lambda rows: "private-" + rows["colour"])
problems = [Problem(data=table, target="y", models="logistic", workspace=w) for w in "ab"]
results = [modelling_flow(problem).to_dict() for problem in problems]
assert all("resource_tracker" in str(each.cmdline()) for each in psutil.Process().children())
assert not {"PREFECT_API_URL", "PREFECT_HOME", "MLFLOW_TRACKING_URI"} & set(os.environ)
print(json.dumps(results))
"""

UNUSED = """
import sys, psutil
from foldwise.prefect_server import prefect_server

with prefect_server("new") as outer, prefect_server("other") as inner:
    assert outer == inner and len(psutil.Process().children()) == 1
    assert not {"prefect", "numpy"} & set(sys.modules)
assert not psutil.Process().children()
"""


def python(script, *arguments, **options):
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, **options
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_server_that_no_flow_used_leaves_nothing(tmp_path, bare_environment):
    python(UNUSED, cwd=tmp_path, env=bare_environment)
    assert names_in(tmp_path) == names_in(bare_environment["HOME"]) == []


def test_one_process_uses_two_workspaces_in_turn(trained, empty_stores, tmp_path, bare_environment):
    for name in "ab":
        shutil.copytree(empty_stores, tmp_path / name)
    with dead_port() as port:
        behind_a_proxy = bare_environment | {"http_proxy": f"http://127.0.0.1:{port}"}
        results = json.loads(python(TWO_WORKSPACES, trained.data, cwd=tmp_path, env=behind_a_proxy))
    assert names_in(tmp_path) == ["a", "b"]
    assert names_in(bare_environment["HOME"]) == []
    for name, result in zip("ab", results, strict=True):
        assert result["promoted"]
        path = Workspace(tmp_path / name).prefect / "prefect.db"
        assert b"private-" not in path.read_bytes()
        with closing(sqlite3.connect(path)) as database:
            [(flow_run, tags)] = database.execute("SELECT id, tags FROM flow_run")
            steps = [state for (state,) in database.execute("SELECT state_type FROM task_run")]
        assert flow_run == result["flow_run_id"] and result["run_id"] in tags
        assert len(steps) >= 7 and set(steps) == {"COMPLETED"}


def test_importing_keeps_the_variables_that_the_user_set(bare_environment):
    show = "import foldwise, os; print(*map(os.getenv, ['DO_NOT_TRACK', 'GX_ANALYTICS_ENABLED']))"
    bare_environment.pop("GX_ANALYTICS_ENABLED", None)
    assert python(show, env=bare_environment | {"DO_NOT_TRACK": "0"}) == "0 false\n"


def test_the_private_server_lets_in_only_who_can_read_its_secret(shared_prefect):
    server = private_server(shared_prefect)
    with httpx.Client(base_url=shared_prefect, trust_env=False, timeout=120) as client:
        client.headers["Authorization"] = f"Bearer {server.secret}"
        assert client.post("/flows/filter").status_code == 200
        assert client.post("/flows/filter", headers={"Host": "page.invalid"}).status_code == 403
        del client.headers["Authorization"]
        assert client.post("/flows/filter").status_code == 401
    assert server.secret_file.read_text() == server.secret
    assert stat.S_IMODE(server.secret_file.stat().st_mode) == 0o600
