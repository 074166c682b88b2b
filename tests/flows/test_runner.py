from datetime import UTC, datetime, timedelta

from prefect import get_client
from prefect.states import Scheduled

from foldwise.flows import runner
from foldwise.flows.scheduled import retraining_flow
from processes import assert_all_end, descendants, started, wait_for
from support import FOLDWISE


def test_only_missed_firings_are_dropped(shared_prefect):
    deployment = retraining_flow.to_deployment("missed", enforce_parameter_schema=False).apply()
    with get_client(sync_client=True) as client:

        def due(hours, tags):
            state = Scheduled(scheduled_time=datetime.now(UTC) + timedelta(hours=hours))
            return client.create_flow_run_from_deployment(deployment, state=state, tags=tags).id

        runs = [due(-2, ["auto-scheduled"]), due(2, ["auto-scheduled"]), due(-2, [])]
        runner.drop_missed_firings(["retrain/missed", "retrain/never-served"])
        states = [client.read_flow_run(run).state_name for run in runs]
    assert states == ["Cancelled", "Scheduled", "Scheduled"]


def test_the_command_exits_once_its_server_is_lost(empty_workspace, tmp_path, bare_environment):
    (tmp_path / "p.toml").write_text('data = "later.csv"\ntarget = "y"\n')
    impatient = (
        "import foldwise.cli, foldwise.flows.runner as runner;"
        "runner.MOST_MISSED_POLLS = 2; foldwise.cli.main()"
    )
    command = [FOLDWISE[0], "-c", impatient, "schedule", "p.toml", "--cron", "0 3 29 2 *"]
    log = tmp_path / "log"
    with started(command, log, cwd=tmp_path, env=bare_environment) as process:
        wait_for(lambda: "Ctrl-C" in log.read_text(), "the start")
        servers = descendants(process)
        for server in servers:
            server.kill()
        assert process.wait(120) == 2
        assert_all_end(servers)
    assert "cannot be used" in log.read_text() and "Traceback" not in log.read_text()
