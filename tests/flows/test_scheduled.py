import re
import signal

import httpx
import pytest

from foldwise.core.errors import InputError
from foldwise.flows.deployments import serve_schedule
from foldwise.flows.scheduled import retraining_flow
from foldwise.tracking.models import load_model
from foldwise.tracking.workspace import Workspace
from processes import assert_all_end, descendants, started, wait_for
from support import FOLDWISE, mixed_table

PROBLEM = 'data = "rows.csv"\ntarget = "y"\nmodels = "logistic"\n'


@pytest.fixture
def problem(tmp_path):
    mixed_table(400).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "problem.toml").write_text(PROBLEM)
    return tmp_path / "problem.toml"


def test_what_each_firing_comes_to(shared_prefect, problem, tmp_path):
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


@pytest.mark.parametrize(
    ("cron", "timezone", "says"),
    [("nightly", None, "not a cron expression"), ("0 3 * * *", "Asia/Tokio", "'Asia/Tokyo'")],
)
def test_a_bad_schedule_is_refused(problem, tmp_path, cron, timezone, says):
    with pytest.raises(InputError, match=says):
        serve_schedule(problem, Workspace(tmp_path), cron, timezone)


def test_real_firings_go_on_after_a_failure(problem, tmp_path, bare_environment):
    data, log = tmp_path / "rows.csv", tmp_path / "log"
    good = data.rename(tmp_path / "later.csv")
    every_few_seconds = ["--cron", "* * * * * */5", "--timezone", "Asia/Tokyo"]
    command = [*FOLDWISE, "schedule", problem, *every_few_seconds]
    with started(command, log, cwd=tmp_path, env=bare_environment) as process:
        ui = wait_for(lambda: re.search(r"Prefect UI: (\S+)\n", log.read_text()), "the address")[1]
        with httpx.Client(base_url=ui, trust_env=False, timeout=60) as server:

            def found(kind, **conditions):
                return server.post(f"/api/{kind}/filter", json=conditions).json()

            def flow_run(state):
                wanted = {"state": {"name": {"any_": [state]}}}
                return wait_for(lambda: found("flow_runs", flow_runs=wanted), state)[0]

            assert "<html" in server.get("/", follow_redirects=True).text
            foreign = server.get("/api/health", headers={"Origin": "http://page.invalid"})
            assert "access-control-allow-origin" not in foreign.headers
            assert "rows.csv" in flow_run("Failed")["state"]["message"]
            good.rename(data)
            completed = flow_run("Completed")
            its = {"id": {"any_": [completed["id"]]}}
            assert completed["auto_scheduled"]
            wait_for(lambda: len(found("task_runs", flow_runs=its)) >= 7, "the steps")
            assert "Verdict: go" in found("artifacts", flow_runs=its)[0]["data"]
            assert found("deployments")[0]["schedules"][0]["schedule"]["timezone"] == "Asia/Tokyo"
        others = descendants(process)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
        assert_all_end(others)
    assert "Traceback" not in log.read_text()
    load_model(Workspace(tmp_path), "rows")
