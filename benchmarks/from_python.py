"""Seconds of the Python interface, on a small and a large table.

python benchmarks/from_python.py [--rows N] [--models NAMES]
"""

import argparse
import tempfile
from time import perf_counter

import pandas as pd
from main_job import generated
from measuring import TITANIC

from foldwise import AutoClassifier, Problem, load_model
from foldwise.flows import modelling_flow


def timed(name, call, *arguments):
    started = perf_counter()
    result = call(*arguments)
    print(f"| {name} | {perf_counter() - started:.2f} |", flush=True)
    return result


def measure(name, table, target, workspace, chosen):
    problem = Problem(data=table, target=target, workspace=workspace, **chosen)
    rows = table.drop(columns=target)
    result = timed(f"{name}: modelling_flow", modelling_flow, problem)
    timed(f"{name}: result.predict", result.predict, rows)
    timed(f"{name}: load_model", load_model, result.model_uri, workspace)
    model = timed(f"{name}: AutoClassifier.fit", AutoClassifier(**chosen).fit, rows, table[target])
    timed(f"{name}: AutoClassifier.predict_proba", model.predict_proba, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000, help="of the large table")
    parser.add_argument("--models", help="train these in place of the default ones")
    options = parser.parse_args()
    chosen = {"models": options.models} if options.models else {}
    print("| case | seconds |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        measure("Titanic", pd.read_csv(TITANIC), "Survived", f"{folder}/small", chosen)
        measure(f"{options.rows:,} rows", generated(options.rows), "y", f"{folder}/large", chosen)
