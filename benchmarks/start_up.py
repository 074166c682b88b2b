"""Time a logistic run on Titanic beside another installation's, in a new and in a used workspace.

python benchmarks/start_up.py OTHER/bin/foldwise [ROUNDS]

The two take turns. Each used run has a seed of its own, so that none is served from the cache.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from measuring import FOLDWISE, TITANIC

RUN = ["run", TITANIC, "--target", "Survived", "--models", "logistic"]


def cpu_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def timed(command, workspace, seed):
    """The seconds on the clock, and the CPU seconds of the command and its Prefect server."""
    clock, cpu = time.perf_counter(), cpu_seconds()
    options = ["--seed", str(seed), "--workspace", workspace]
    subprocess.run([*command, *RUN, *options], check=True, capture_output=True)
    return time.perf_counter() - clock, cpu_seconds() - cpu


def main(other, rounds=3):
    commands = {"other": [other], "this": FOLDWISE}
    times = {(state, name): [] for state in ("new", "used") for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        for turn in range(int(rounds)):
            for seed, state in enumerate(("new", "used")):
                for name, command in commands.items():
                    times[state, name].append(timed(command, Path(folder, f"{name}{turn}"), seed))
    print("| Workspace | Measure | Other, s | This, s | Ratio |\n|---|---|---|---|---|")
    for state in ("new", "used"):
        for at, measure in enumerate(("clock", "CPU")):
            theirs, ours = (median(each[at] for each in times[state, name]) for name in commands)
            print(f"| {state} | {measure} | {theirs:.1f} | {ours:.1f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
