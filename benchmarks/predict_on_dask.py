"""Score a table larger than the workers' memory on Dask, with one worker killed on the way.

python benchmarks/predict_on_dask.py [--parts N] [--memory MEGABYTES]
"""

import argparse
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from check_and_predict import mixed_rows
from distributed import Client, LocalCluster
from measuring import FOLDWISE, measured
from pyarrow import dataset

ROWS_IN_PART, WORKERS = 100_000, 2


def write_parts(folder, count):
    """Gives the megabytes that the table would take in memory. Each row has a long remark."""
    folder.mkdir()
    size = 0
    for number in range(count):
        rows = mixed_rows(ROWS_IN_PART, (1, number))
        rows["remark"] = rows["c200"] * 40
        rows.assign(x0=rows["x0"] + 1).to_parquet(folder / f"{number}.parquet")
        size += rows.memory_usage(deep=True).sum()
    return size / 2**20


def kill_a_worker(process, folder, parts):
    while len(list(folder.glob(".foldwise-*/new/part-*"))) < parts // 4:
        time.sleep(0.1)
    process.kill()


def probabilities(path):
    return dataset.dataset(path).to_table(["probability_yes"])[0].to_numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=40)
    parser.add_argument("--memory", type=int, default=800, help="each worker's limit, in MB")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        size = write_parts(folder / "parts", options.parts)
        mixed_rows(3000, 0).to_csv(folder / "mixed.csv", index=False)
        run = [*FOLDWISE, "run", "mixed.csv", "--target", "y", "--models", "logistic", "--json"]
        measured(run, folder)
        predict = [*FOLDWISE, "predict", "mixed", "parts", "--json", "--output"]
        local, local_seconds, local_memory = measured([*predict, "here.parquet"], folder)
        settings = {"memory_limit": options.memory * 2**20, "local_directory": name}
        with (
            LocalCluster(
                n_workers=WORKERS, threads_per_worker=1, dashboard_address=None, **settings
            ) as cluster,
            Client(cluster) as client,
        ):
            worker = psutil.Process(min(client.run(lambda: psutil.Process().pid).values()))
            arguments = (worker, folder, options.parts)
            threading.Thread(target=kill_a_worker, args=arguments, daemon=True).start()
            on_dask = [*predict, "there", "--dask", cluster.scheduler_address]
            remote, seconds, memory = measured(on_dask, folder)
        ours, theirs = probabilities(folder / "there"), probabilities(folder / "here.parquet")
    print(f"{remote['rows']:,} rows, {size:,.0f} MB; {WORKERS} workers of {options.memory} MB")
    print(f"here: {local_seconds:.0f} s, {local_memory:,.0f} MB")
    print(f"on Dask: {seconds:.0f} s, {memory:,.0f} MB in the command itself")
    print(f"a worker was killed: {not worker.is_running()}")
    print(f"largest difference of a probability: {np.abs(ours - theirs).max():.1g}")
    for key in ("findings", "drift", "scores"):
        print(f"the same {key}: {remote[key] == local[key]}")


if __name__ == "__main__":
    main()
