"""A PostgreSQL server of the test's own, on loopback."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from processes import free_port, started, wait_for

PASSWORD = "open-sesame"


@contextmanager
def postgres_server():
    """Gives the URL of its database, with the password."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None or find_spec("psycopg") is None:
        pytest.skip("PostgreSQL or psycopg is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        create = [
            programs / "initdb",
            "-D",
            folder / "data",
            "-U",
            "ann",
            "--no-sync",
            "-E",
            "UTF8",
        ]
        create += ["--auth", "scram-sha-256", "--pwfile", folder / "password"]
        subprocess.run(create, user=user, cwd=folder, check=True, capture_output=True)
        serve = [programs / "postgres", "-D", folder / "data", "-F", "-h", "127.0.0.1", "-p", port]
        with started([*serve, "-k", folder], folder / "log", user=user, cwd=folder) as server:
            wait_for(lambda: "ready to accept" in (folder / "log").read_text(), "PostgreSQL")
            yield f"postgresql+psycopg://ann:{PASSWORD}@127.0.0.1:{port}/postgres"
            server.send_signal(signal.SIGINT)
            server.wait(30)
