"""CPU seconds of `foldwise check` on a long table and on two wide ones, as a Markdown table.

python benchmarks/reading.py [--against OTHER/bin/foldwise] [--rows N]
"""

import argparse
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from check_and_predict import write_rows
from measuring import FOLDWISE


def cpu_seconds(command):
    before = os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def write_wide(path, columns):
    numbers = np.random.default_rng(0).normal(size=(100, columns)).round(2)
    pd.DataFrame(numbers).add_prefix("x").to_csv(path, index=False)
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", help="the foldwise program of another installation")
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    programs = [FOLDWISE, *([[options.against]] if options.against else [])]
    print("| Table | This |" + " Other |" * bool(options.against))
    print("|---|" + "--:|" * len(programs))
    with TemporaryDirectory() as folder:
        long = write_rows(Path(folder, "long.csv"), options.rows, 1)
        tables = {f"{options.rows:,} rows, 20 columns": long}
        for count in (2_000, 20_000):
            tables[f"100 rows, {count:,} columns"] = write_wide(Path(folder, f"{count}.csv"), count)
        for name, path in tables.items():
            seconds = (cpu_seconds([*program, "check", path, "--json"]) for program in programs)
            print(f"| {name} |", *(f"{each:.1f} s |" for each in seconds), flush=True)


if __name__ == "__main__":
    main()
