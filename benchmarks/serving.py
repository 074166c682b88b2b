"""Time `serve` and `predict` on default models, side by side with an older release.

python benchmarks/serving.py [--older /path/to/foldwise] [--folder DIR]

Each release trains its own model. The clients run on the same machine as the server.
"""

import argparse
import http.client
import json
import re
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import psutil
from check_and_predict import mixed_rows
from measuring import FOLDWISE, TITANIC, measured

CLIENTS, REQUESTS_EACH, REQUESTS_ALONE = 20, 100, 400


def tables():
    """Each name's training rows, target and new rows."""
    titanic = pd.read_csv(TITANIC)
    yield "titanic", titanic, "Survived", titanic.sample(1000, replace=True, random_state=0)
    yield "mixed", mixed_rows(3000, 0), "y", mixed_rows(1000, 1).astype({"day": str})


@contextmanager
def serving(command, name, folder, *options):
    """The server's process and its port."""
    arguments = [*command, "serve", name, "--port", "0", *options]
    with psutil.Popen(arguments, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server, int(re.search(r":(\d+)/invocations", server.stderr.readline())[1])
        finally:
            server.terminate()


def latencies(port, bodies):
    """Seconds for each request, on one connection."""
    seconds = []
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        for body in bodies:
            started = time.perf_counter()
            connection.request("POST", "/invocations", body, {"Content-Type": "application/json"})
            answer = connection.getresponse()
            assert len(json.load(answer)["predictions"]) == 1
            seconds.append(time.perf_counter() - started)
    return seconds


def under_load(server, port, bodies):
    """Latency alone, its processor time, and requests a second from many clients."""

    def processor_seconds():
        return sum(sum(each.cpu_times()[:2]) for each in [server, *server.children()])

    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(latencies, [port] * CLIENTS, [bodies[:10]] * CLIENTS))
        before = processor_seconds()
        alone = statistics.median(latencies(port, bodies[:REQUESTS_ALONE]))
        between, started = processor_seconds(), time.perf_counter()
        shares = [bodies[at * 40 :][:REQUESTS_EACH] for at in range(CLIENTS)]
        requests = sum(map(len, clients.map(latencies, [port] * CLIENTS, shares)))
    return [
        f"{1000 * alone:.1f}",
        f"{1000 * (between - before) / REQUESTS_ALONE:.1f}",
        f"{requests / (time.perf_counter() - started):.0f}",
        f"{1000 * (processor_seconds() - between) / requests:.1f}",
    ]


def measure(release, command, folder, workers, training_options):
    for name, training, target, new in tables():
        place = folder / release / name
        if not (place / "mlruns").exists():
            place.mkdir(parents=True)
            training.to_csv(place / f"{name}.csv", index=False)
            measured(
                [*command, "run", f"{name}.csv", "--target", target, "--json", *training_options],
                place,
            )
        new = new.drop(columns=target)
        new.to_csv(place / "new.csv", index=False)
        predict = [*command, "predict", name, "new.csv", "--output", "out.csv", "--json"]
        seconds = min(measured(predict, place)[1] for _ in range(3))
        rows = json.loads(new.to_json(orient="records"))
        bodies = [json.dumps({"dataframe_records": [row]}).encode() for row in rows]
        for count in workers:
            options = ["--workers", str(count)] if count > 1 else []
            with serving(command, name, place, *options) as (server, port):
                cells = [name, release, count, *under_load(server, port, bodies), f"{seconds:.2f}"]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--older", type=Path, help="the foldwise command of an older release")
    parser.add_argument("--folder", type=Path, help="keep the trained models here, to reuse them")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--models", help="train these in place of the default ones")
    options = parser.parse_args()
    more = ["--models", options.models] if options.models else []
    print(
        "| Table | Release | Workers | One row, ms | its CPU, ms "
        f"| Requests a second, {CLIENTS} clients | CPU of each, ms | `predict`, 1,000 rows, s |"
    )
    print("|---" * 8 + "|")
    with TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).resolve()
        if options.older:
            measure("older", [str(options.older.absolute())], folder, [1], more)
        measure("this", FOLDWISE, folder, options.workers, more)


if __name__ == "__main__":
    main()
