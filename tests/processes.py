"""Helpers for the tests that start, watch and end real processes."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


def user_environment(home):
    """A user's environment, with no server set."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "MLFLOW_"))}
    return kept | {"HOME": str(home)}


def wait_for(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def descendants(process):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def assert_all_end(processes):
    wait_for(lambda: not any(map(is_alive, processes)), f"the end of {processes}", 30)


@contextmanager
def started(command, log, **options):
    """A process that writes to the file `log`, and is ended with its descendants afterwards."""
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=options.pop("stdout", output),
            stderr=output,
            start_new_session=True,
            **options,
        )
    try:
        yield process
    finally:
        for each in [*descendants(process), process]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.communicate()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def dead_port():
    """A loopback port that is ours, and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def snapshot(folder):
    """Enough of each file under `folder` to notice any write."""
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in folder.rglob("*")}
