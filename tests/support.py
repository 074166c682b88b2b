"""Helpers shared by the tests."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foldwise import Problem
from foldwise.process import run_process

ROOT = Path(__file__).resolve().parents[1]
TITANIC = ROOT / "data" / "titanic.csv"
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="../shared/data is absent")
FOLDWISE = [sys.executable, "-m", "foldwise"]


def foldwise(*arguments, **options):
    """Run the real command in a process of its own."""
    command = [*FOLDWISE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def foldwise_json(*arguments, **options):
    done = foldwise(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def mixed_table(rows=400, task="binary", seed=0, signal=1.0):
    """Numbers, a category and blanks, with a target `y` that follows them."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "size": random.normal(size=rows),
            "age": random.uniform(18, 80, size=rows).round(1),
            "colour": random.choice(["red", "green", "blue"], size=rows),
        }
    )
    drive = 2 * table["size"] + (table["age"] - 50) / 20 + (table["colour"] == "red")
    value = signal * drive + random.normal(size=rows)
    table.loc[random.random(rows) < 0.05, "age"] = np.nan
    if task == "regression":
        return table.assign(y=value)
    if task == "binary":
        return table.assign(y=np.where(value > 0.8, "yes", "no"))
    return table.assign(y=np.array(["low", "mid", "high"])[np.digitize(value, [-1, 1])])


def modelled(table, threads=None, **options):
    """Steps 2 to 7 on a table with a target `y`, without servers."""
    return run_process(Problem(data=table, target="y", **options), threads)
