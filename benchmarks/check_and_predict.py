"""Time `check` and `predict` as whole processes, and print a Markdown table.

python benchmarks/check_and_predict.py [--check-rows N] [--predict-rows N]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from measuring import FOLDWISE, TITANIC, measured

MODELS = {"linear": "logistic", "blend": "logistic,lightgbm,forest"}
TRAINING_ROWS = 3_000
ROWS_AT_A_TIME = 100_000


def mixed_rows(rows, seed):
    """20 columns: 12 numbers, 5 categories, a date, a flag and a binary target."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({f"x{i}": random.normal(10, 3, rows).round(3) for i in range(12)})
    for levels in (3, 5, 12, 40, 200):
        names = pd.array([f"kind {level}" for level in range(levels)])
        table[f"c{levels}"] = names[random.integers(0, levels, rows)]
    table["day"] = np.datetime64("2020-01-01") + random.integers(0, 1500, rows).astype("m8[D]")
    table["day"] = table["day"].astype("date32[pyarrow]")
    table["member"] = random.random(rows) < 0.3
    drive = table.x0 - table.x1 + (table.x2 - 10) * (table.x3 - 10) / 3 + 3 * table.member
    table["y"] = np.where(drive + random.normal(0, 3, rows) > 2, "yes", "no")
    return table.assign(x4=table.x4.mask(random.random(rows) < 0.1))


def write_rows(path, rows, seed):
    with path.open("wb") as file:
        for start in range(0, rows, ROWS_AT_A_TIME):
            part = mixed_rows(min(ROWS_AT_A_TIME, rows - start), (seed, start))
            options = pyarrow.csv.WriteOptions(include_header=start == 0)
            pyarrow.csv.write_csv(pa.Table.from_pandas(part), file, options)
    return path


def run(folder, *arguments):
    result, seconds, megabytes = measured([*FOLDWISE, *arguments, "--json"], folder)
    return result, f"{seconds:.1f} s", megabytes


def show(what, rows, took, megabytes):
    print(f"| {what} | {rows:,} | {took} | {megabytes:,.0f} MB |", flush=True)


def measure(folder, what, *arguments):
    result, took, megabytes = run(folder, *arguments)
    show(what, result["rows"], took, megabytes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check-rows", type=int, default=1_000_000)
    parser.add_argument("--predict-rows", type=int, default=5_000_000)
    options = parser.parse_args()
    print("| Command | Rows | Time | Peak memory |\n|---|--:|--:|--:|")
    with TemporaryDirectory() as name:
        folder = Path(name)
        measure(folder, "`check --target`, Titanic", "check", TITANIC, "--target", "Survived")
        large = write_rows(folder / "large.csv", options.check_rows, 1)
        measure(folder, "`check`, 20 columns", "check", large)
        measure(folder, "`check --target`, 20 columns", "check", large, "--target", "y")

        training = write_rows(folder / "training.csv", TRAINING_ROWS, 2)
        small = write_rows(folder / "small.csv", 1_000, 3)
        uris = {}
        for kind, families in MODELS.items():
            result, *_ = run(folder, "run", training, "--target", "y", "--models", families)
            uris[kind], label = result["model_uri"], " + ".join(result["weights"])
            measure(folder, f"`predict`, {label}", "predict", uris[kind], small, "-o", "out.csv")
        result, *_ = run(folder, "run", training, "--target", "y")
        many = write_rows(folder / "many.csv", 10_000, 5)
        explained = ["predict", result["model_uri"], many, "-o", "out.csv", "--reasons", 3]
        measure(folder, "`predict --reasons 3`, default model", *explained)
        write_rows(large, options.predict_rows, 4)
        measure(folder, "`predict`, logistic", "predict", uris["linear"], large, "-o", "out.csv")


if __name__ == "__main__":
    main()
