"""The main job by stage, with peak memory, on real and generated tables.

python benchmarks/main_job.py            # small and large tables, commands and the Python API
python benchmarks/main_job.py --scale    # a million rows, 5,000 columns, 50 classes...
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import FOLDWISE, TITANIC, measured

STAGES = ("start", "data", "selection", "training", "evaluation", "tracking", "report")
FROM_PYTHON = """
import json, sys, pandas
from foldwise import Problem
from foldwise.flows import modelling_flow
result = modelling_flow(Problem(data=pandas.read_csv(sys.argv[1]), target=sys.argv[3]))
print(json.dumps(result.to_dict()))
"""


def generated(rows, numbers=13, levels=30, classes=2):
    """Numbers, blanks, six categories and a date, with a curved and noisy target."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, numbers)).round(3)).add_prefix("x")
    drive = table["x0"] * table["x1"] + np.sin(2 * table["x2"]) + table["x3"]
    for at, count in enumerate((2, 3, 5, 8, 12, levels)):
        codes = random.integers(count, size=rows)
        table[f"c{at}"] = np.array([f"level {code}" for code in range(count)])[codes]
        drive += random.normal(0, 0.5, count)[codes]
    table["day"] = np.datetime64("2020-01-01") + random.integers(1500, size=rows).astype("m8[D]")
    table.loc[random.random(rows) < 0.05, "x3"] = np.nan
    bands = pd.qcut(drive + random.normal(0, 0.7, rows), classes, labels=False)
    return table.assign(y="class " + bands.astype(str))


def report(name, command, folder):
    result, seconds, megabytes = measured(command, folder)
    stages = " | ".join(f"{result['seconds'].get(stage, 0):.1f}" for stage in STAGES)
    size, speed = result["model_bytes"] / 1e6, result["microseconds_per_row"]
    print(f"| {name} | {seconds:.1f} | {stages} | {megabytes:,.0f} | {size:.1f} | {speed:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", action="store_true")
    parser.add_argument("--only", help="run only the cases whose name holds this text")
    options = parser.parse_args()
    heads = ["case", "whole s", *STAGES, "peak MB", "model MB", "µs a row"]
    print("| " + " | ".join(heads) + " |\n" + "|---" * len(heads) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name, table, command in scale_cases() if options.scale else usual_cases():
            if options.only and options.only not in name:
                continue
            data = [TITANIC, "--target", "Survived"]
            if table is not None:
                data = [Path(folder, "table.csv"), "--target", "y"]
                generated(**table).to_csv(data[0], index=False)
            is_reused = "used workspace" in name
            workspace = Path(folder) if is_reused else Path(tempfile.mkdtemp(dir=folder))
            if is_reused:
                measured([*command, *data, "--json", "--seed", "1"], workspace)
            report(name, [*command, *data, "--json"], workspace)


def usual_cases():
    run, python = [*FOLDWISE, "run"], [sys.executable, "-c", FROM_PYTHON]
    yield "Titanic", None, run
    yield "Titanic, from Python", None, python
    yield "Titanic, logistic only, used workspace", None, [*run, "--models", "logistic"]
    yield "Titanic, --budget 10", None, [*run, "--budget", "10"]
    yield "Titanic, --budget 40", None, [*run, "--budget", "40"]
    yield "30,000 rows", {"rows": 30_000}, run
    yield "30,000 rows, from Python", {"rows": 30_000}, python
    yield "30,000 rows, --budget 15", {"rows": 30_000}, [*run, "--budget", "15"]


def scale_cases():
    run = [*FOLDWISE, "run"]
    yield "100,000 rows", {"rows": 100_000}, run
    yield "1,000,000 rows", {"rows": 1_000_000}, run
    yield "5,000 columns, 2,000 rows", {"rows": 2000, "numbers": 4993}, run
    yield "50 classes, 20,000 rows", {"rows": 20_000, "classes": 50}, run
    yield "100,000 levels, 300,000 rows", {"rows": 300_000, "levels": 100_000}, run


if __name__ == "__main__":
    main()
