"""Run a command as a user would, and measure it."""

import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

FOLDWISE = [sys.executable, "-m", "foldwise"]
TITANIC = Path(__file__).resolve().parents[1] / "data" / "titanic.csv"


def measured(command, folder):
    """The command's JSON, its seconds, and the peak megabytes of it and its Prefect server."""
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=out, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children()]))
            time.sleep(0.05)
        seconds = time.perf_counter() - started
        printed = errors if process.returncode else out
        printed.seek(0)
        if process.returncode:
            sys.exit(printed.read())
        return json.load(printed), seconds, peak / 2**20
