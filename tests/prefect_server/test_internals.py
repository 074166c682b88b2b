"""If one of these fails after an upgrade of Prefect, mend prefect_server/internals.py."""

import inspect
import threading
from pkgutil import resolve_name

import pytest

from foldwise.prefect_server import import_prefect, internals

import_prefect()

USED = {
    "prefect._vendor.croniter:croniter.get_next": internals.next_firing,
    "prefect.context:GLOBAL_SETTINGS_CONTEXT.profile": internals.reload_settings,
    "prefect.events.worker:EventsWorker.drain_all": internals.send_what_is_queued,
    "prefect.logging.handlers:APILogWorker.drain_all": internals.send_what_is_queued,
    "prefect.server.api.server:create_app": internals.server_app,
    "prefect.server.database:provide_database_interface": internals.migrate_database,
    "prefect.server.database:PrefectDBInterface.create_db": internals.migrate_database,
    "prefect.server.database:PrefectDBInterface.engine": internals.close_database,
    "prefect.server.services.task_run_recorder:TaskRunRecorder.stop": internals.recording_task_runs,
}


@pytest.mark.parametrize("name", USED)
def test_prefect_still_has(name):
    try:
        resolve_name(name)
    except ImportError, AttributeError:
        pytest.fail(f"Prefect no longer has {name}; mend internals.{USED[name].__name__}")


def test_the_server_can_still_be_made_without_services():
    from prefect.server.api.server import create_app

    assert "ephemeral" in inspect.signature(create_app).parameters, "mend internals.server_app"


def test_settings_follow_the_environment(monkeypatch):
    from prefect.settings import get_current_settings

    with monkeypatch.context() as changed:
        changed.setenv("PREFECT_API_REQUEST_TIMEOUT", "123")
        internals.reload_settings()
        timeout = get_current_settings().api.request_timeout
    internals.reload_settings()
    assert timeout == 123, "mend internals.reload_settings"


def test_a_task_runner_can_leave_its_tasks_at_work(shared_prefect):
    from prefect import task
    from prefect.task_runners import ThreadPoolTaskRunner

    begun, released = threading.Event(), threading.Event()

    @task
    def work():
        begun.set()
        return released.wait(30)

    with ThreadPoolTaskRunner() as runner:
        future = runner.submit(work, {})
        begun.wait(30)
        internals.abandon_tasks(runner)
    released.set()
    assert future.result(), "the runner waited; mend internals.abandon_tasks"
