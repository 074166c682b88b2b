"""Seconds of the Python interface, on a small and a large table."""

import tempfile
from time import perf_counter

import pandas as pd
from main_job import generated
from measuring import TITANIC

from foldwise import AutoClassifier, Problem, load_model
from foldwise.flows import modelling_flow
from foldwise.prefect_server import prefect_server


def timed(name, call, *arguments):
    started = perf_counter()
    result = call(*arguments)
    print(f"| {name} | {perf_counter() - started:.2f} |", flush=True)
    return result


def measure(name, table, target, workspace):
    problem = Problem(data=table, target=target, workspace=workspace)
    rows = table.drop(columns=target)
    with prefect_server(workspace):
        timed(f"{name}: modelling_flow", modelling_flow, problem)
        again = problem.model_copy(update={"seed": 1})
        result = timed(f"{name}: again, on the same server", modelling_flow, again)
    timed(f"{name}: result.predict", result.predict, rows)
    timed(f"{name}: load_model", load_model, result.model_uri, workspace)
    model = timed(f"{name}: AutoClassifier.fit", AutoClassifier().fit, rows, table[target])
    timed(f"{name}: AutoClassifier.predict_proba", model.predict_proba, rows)


if __name__ == "__main__":
    print("| case | seconds |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        measure("Titanic", pd.read_csv(TITANIC), "Survived", f"{folder}/small")
        measure("30,000 rows", generated(30_000), "y", f"{folder}/large")
