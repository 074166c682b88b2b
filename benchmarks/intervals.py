"""Hold-out coverage of the shipped model's 90% prediction intervals, on real tables.

    python benchmarks/intervals.py [--models all]

It takes every regression table of at least 1,000 rows. By default it fits the bagged families,
whose shipped model differs most from the fold models that the intervals were fitted on.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise import Problem
from foldwise.process import run_process

TABLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "tables"


def shared_tables():
    return json.loads((TABLES / "index.json").read_text())


def problem_of(entry, **options):
    table = pd.read_csv(TABLES / entry["file"], **entry["read_csv_kwargs"])
    table = table.drop(columns=entry["leak_columns"] + entry["id_columns"])
    task = "regression" if entry["task"] == "regression" else "classification"
    return Problem(data=table, target=entry["target"], task=task, **options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="lightgbm,forest", help="families, or 'all'")
    models = parser.parse_args().models
    models = () if models == "all" else models
    print(
        "| table | rows held out | covered | narrowest third | widest third "
        "| mean width | one width for all |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    pooled = []
    for entry in shared_tables():
        if entry["task"] != "regression" or entry["rows"] < 1000:
            continue
        modelled = run_process(problem_of(entry, models=models))
        held, predicted = modelled.dataset.holdout, modelled.evaluation.predictions
        low, high = modelled.model.decision.interval(predicted, held.table)
        covered = (low <= held.y) & (held.y <= high)
        narrow, _, wide = np.array_split(covered[np.argsort(high - low, kind="stable")], 3)
        # The width that an interval of one size would need, for the same coverage on these rows.
        constant = 2 * np.quantile(np.abs(held.y - predicted), covered.mean())
        pooled.append(covered)
        print(
            f"| {Path(entry['file']).stem} | {len(held):,} | {covered.mean():.1%} "
            f"| {narrow.mean():.1%} | {wide.mean():.1%} "
            f"| {np.mean(high - low):.4g} | {constant:.4g} |",
            flush=True,
        )
    rows = np.concatenate(pooled)
    print(f"| pooled | {len(rows):,} | {rows.mean():.1%} | | | | |")


if __name__ == "__main__":
    main()
