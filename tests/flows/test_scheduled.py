import os
import re
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from foldwise.flows.scheduled import retraining_flow
from foldwise.tracking.models import load_model
from foldwise.tracking.workspace import Workspace
from processes import assert_all_end, descendants, started, wait_for
from support import FOLDWISE, foldwise, mixed_table

PROBLEM = 'data = "rows.csv"\ntarget = "y"\nmodels = "logistic"\n'


@pytest.fixture
def problem(empty_workspace, tmp_path):
    mixed_table(400).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "problem.toml").write_text(PROBLEM)
    return tmp_path / "problem.toml"


def test_what_each_firing_comes_to(problem, tmp_path):
    def fire(**options):
        return retraining_flow(str(problem), str(tmp_path), return_state=True, **options)

    assert fire().name == "Completed"
    champion = load_model(Workspace(tmp_path), "rows")[1]
    skipped = fire()
    assert skipped.name == "Skipped" and "unchanged" in skipped.message
    assert fire(force=True).name == "Completed"

    problem.write_text(f'{PROBLEM}require = "accuracy>=0.999"\n')
    no_go = fire()
    assert no_go.is_failed() and "No-go" in no_go.message

    problem.write_text(f'{PROBLEM}[predict]\ndata = "new.csv"\noutput = "scored.csv"\n')
    mixed_table(30, seed=1).to_csv(tmp_path / "new.csv", index=False)
    mixed_table(400).drop(columns="y").to_csv(tmp_path / "rows.csv", index=False)
    bad = fire()
    assert bad.is_failed() and "no column 'y'" in bad.message
    assert len((tmp_path / "scored.csv").read_text().splitlines()) == 31
    assert load_model(Workspace(tmp_path), "rows")[1] == champion


def test_real_firings_go_on_after_a_failure(problem, tmp_path, bare_environment):
    data, log = tmp_path / "rows.csv", tmp_path / "log"
    good = data.rename(tmp_path / "later.csv")
    command = [*FOLDWISE, "schedule", problem, "--cron", "0 3 29 2 *"]
    environment = with_default_storage(bare_environment) | {"TZ": "JST-9"}
    with started(command, log, cwd=tmp_path, env=environment) as process:
        link = wait_for(lambda: re.search(r"Prefect UI: (\S+)\n", log.read_text()), "the link")[1]
        with httpx.Client(base_url=link.partition("?")[0], trust_env=False, timeout=60) as server:

            def found(kind, **conditions):
                return server.post(f"/api/{kind}/filter", json=conditions).json()

            def flow_run(state):
                wanted = {"state": {"name": {"any_": [state]}}}
                return wait_for(lambda: found("flow_runs", flow_runs=wanted), state)[0]

            assert server.post("/api/deployments/filter").status_code == 401
            assert "<html" in server.get(link, follow_redirects=True).text
            assert server.get("/api/health", headers={"Host": "page.invalid"}).status_code == 403
            [deployment] = found("deployments")
            [schedule] = deployment["schedules"]
            assert schedule["schedule"]["timezone"] == "Asia/Tokyo"
            # As one may in the UI; a cron line could not fire for up to a minute.
            sooner = {"schedule": {"interval": 10}}
            path = f"/api/deployments/{deployment['id']}/schedules/{schedule['id']}"
            # A busy server may refuse a write, which Prefect's own client would retry.
            wait_for(lambda: server.patch(path, json=sooner).is_success, "the new schedule")
            failed = flow_run("Failed")
            assert failed["auto_scheduled"] and "rows.csv" in failed["state"]["message"]
            good.rename(data)
            its = {"id": {"any_": [flow_run("Completed")["id"]]}}
            wait_for(lambda: len(found("task_runs", flow_runs=its)) >= 7, "the steps")
            assert "Verdict: go" in found("artifacts", flow_runs=its)[0]["data"]
        others = descendants(process)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
        assert_all_end(others)
    assert "Traceback" not in log.read_text()
    with closing(sqlite3.connect(Workspace(tmp_path).prefect / "prefect.db")) as database:
        assert database.execute("SELECT paused FROM deployment").fetchall() == [(1,)]
    load_model(Workspace(tmp_path), "rows")


def with_default_storage(environment):
    """A Prefect profile that names a storage block of some other server."""
    home = Path(environment["HOME"], ".prefect")
    home.mkdir()
    (home / "profiles.toml").write_text(
        'active = "team"\n[profiles.team]\nPREFECT_RESULTS_PERSIST_BY_DEFAULT = "true"\n'
        'PREFECT_RESULTS_DEFAULT_STORAGE_BLOCK = "local-file-system/results"\n'
    )
    return environment


def test_a_profile_s_storage_is_named_where_it_is_missing(problem, tmp_path, bare_environment):
    environment = with_default_storage(bare_environment)
    theirs = {k: v for k, v in os.environ.items() if k.startswith(("PREFECT_API", "PREFECT_CLI"))}
    done = foldwise("run", problem, cwd=tmp_path, env=environment | theirs)
    assert done.returncode == 2 and "local-file-system/results" in done.stderr
