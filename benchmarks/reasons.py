"""How near `--reasons` comes to exact Shapley values on default models, and how long it takes.

python benchmarks/reasons.py [--models NAMES] [--rows N]

The exact values take every subset of six columns, against all the rows of the model's sample.
"""

import argparse
from itertools import product
from math import comb
from time import perf_counter, process_time

import numpy as np
import pandas as pd
from measuring import TITANIC

from foldwise import Problem
from foldwise.applying.frames import LoadedModel
from foldwise.applying.reasons import Explainer
from foldwise.process import run_process
from foldwise.runtime.cells import typed_rows
from foldwise.steps.preprocessing.reference import sample_rows

EXACT_ROWS = 20


def tables():
    titanic = pd.read_csv(TITANIC).rename(columns={"Survived": "y"})
    yield "Titanic", titanic[["Pclass", "Name", "Sex", "Age", "SibSp", "Fare", "y"]]
    boston = pd.read_csv(TITANIC.with_name("boston.csv")).rename(columns=str.lower)
    yield (
        "Boston",
        boston[["crim", "nox", "rm", "dis", "ptratio", "lstat"]].assign(y=boston["medv"]),
    )


def exact_shapley(model, rows):
    sample, count = sample_rows(model.reference, model.columns), rows.shape[1]
    effects = np.zeros(rows.shape)
    for own in map(np.array, product([False, True], repeat=count)):
        mixed = rows.loc[:, own].merge(sample.loc[:, ~own], how="cross")
        estimates = model.estimates(mixed).reshape(len(rows), len(sample), -1)
        value, size = estimates[..., model.positive or 0].mean(axis=1), own.sum()
        for column, is_own in enumerate(own):
            weight = 1 / (count * comb(count - 1, size - is_own))
            effects[:, column] += value * (weight if is_own else -weight)
    return effects


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", help="train these in place of the default ones")
    parser.add_argument("--rows", type=int, default=10_000, help="rows to time")
    options = parser.parse_args()
    chosen = {"models": options.models} if options.models else {}
    print(f"| Table | Relative error | Same first reason | {options.rows:,} rows, s | CPU s |")
    print("|---" * 5 + "|")
    for name, table in tables():
        model = run_process(Problem(data=table, target="y", split="random", **chosen)).model
        rows = typed_rows(table.sample(EXACT_ROWS, random_state=0), model.columns)
        found, exact = Explainer(model).effects(rows)[0], exact_shapley(model, rows)
        error = np.linalg.norm(found - exact) / np.linalg.norm(exact)
        same = np.mean(np.abs(found).argmax(axis=1) == np.abs(exact).argmax(axis=1))
        many = table.sample(options.rows, replace=True, random_state=0)
        started, spent = perf_counter(), process_time()
        LoadedModel(model).predict(many, reasons=3)
        seconds = f"{perf_counter() - started:.1f} | {process_time() - spent:.1f}"
        print(f"| {name} | {error:.0%} | {same:.0%} | {seconds} |", flush=True)


if __name__ == "__main__":
    main()
