"""CPU seconds to read a long table and two wide ones, and to type one new row.

python benchmarks/reading.py
"""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from foldwise.reading import ReadOptions, read_table
from foldwise.runtime.cells import typed_rows

TITANIC = Path(__file__).parents[1] / "data" / "titanic.csv"


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def long_table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    table = pd.DataFrame({f"x{at}": random.normal(size=rows).round(3) for at in range(6)})
    return table.assign(
        id=np.char.add("C", random.permutation(rows).astype(str)),
        visits=random.poisson(3, rows),
        price=np.char.add("$", random.integers(1, 900, rows).astype(str)),
        shop=random.choice([f"shop {at}" for at in range(50)], rows),
        day=np.datetime64("2020-01-01") + random.integers(0, 900, rows),
    )


def main() -> None:
    random = np.random.default_rng(0)
    tables = {"1,000,000 rows": long_table(1_000_000)} | {
        f"{count:,} columns": pd.DataFrame(random.normal(size=(100, count)).round(2)).add_prefix(
            "x"
        )
        for count in (2_000, 20_000)
    }
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, table in tables.items():
            table.to_csv(path, index=False)
            print(f"{name}: {seconds(lambda: read_table(path, ReadOptions()).fingerprint):.2f} s")
    specs = list(read_table(TITANIC, ReadOptions()).columns.values())[2:]
    row = pd.read_csv(TITANIC)[:1]
    print(f"one row: {1000 * seconds(lambda: typed_rows(row, specs), 500):.2f} ms")


if __name__ == "__main__":
    main()
