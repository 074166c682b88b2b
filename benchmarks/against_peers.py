"""Test loss and whole-process time of foldwise, AutoGluon, FLAML and PyCaret on the same splits.

    python benchmarks/against_peers.py --folder /tmp/peers

Each peer gets an environment of its own inside the folder. Results are kept there too, so an
interrupted run resumes; --again TOOL measures one tool afresh.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

HERE = Path(__file__).resolve().parent
TABLES = HERE.parents[1] / "shared" / "data" / "tables"
# The portfolio was chosen on other tables than these.
REPORTED = [
    "credit_g", "vehicle", "concrete", "segment", "ames", "abalone",
    "bank", "spambase", "phoneme", "telco_churn", "california_housing", "adult",
]  # fmt: skip
PEERS = {
    "autogluon": ["torch==2.13.0", "autogluon.tabular[lightgbm,catboost,xgboost]==1.6.*"],
    "flaml": ["flaml[automl]==2.8.*"],
    "pycaret": ["pycaret==3.3.2", "mlflow<2.17", "setuptools<80"],
}
# PyCaret runs on no later Python.
PEERS_PYTHON = "python3.11"
GIVE_UP_SECONDS = 240


def write_split(entry, folder):
    """Write a seeded 75/25 split as clean CSV files, without leak and identifier columns."""
    table = pd.read_csv(TABLES / entry["file"], **entry["read_csv_kwargs"])
    table = table.drop(columns=entry["leak_columns"] + entry["id_columns"])
    table = table.dropna(subset=entry["target"])
    classes = None if entry["task"] == "regression" else table[entry["target"]]
    parts = train_test_split(table, test_size=0.25, random_state=0, stratify=classes)
    paths = [folder / f"{Path(entry['file']).stem}_{part}.csv" for part in ("train", "test")]
    for part, path in zip(parts, paths, strict=True):
        part.to_csv(path, index=False)
    return paths


def peer_python(peer, folder):
    environment = folder / peer
    if not environment.exists():
        subprocess.run([PEERS_PYTHON, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "-q", *PEERS[peer]], check=True)
    return environment / "bin/python"


def timed(command, folder):
    """The command's seconds and output, or None for the output if it failed or ran too long."""
    quiet = {"DO_NOT_TRACK": "1", "MLFLOW_DISABLE_TELEMETRY": "true"}
    start = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | quiet, text=True, start_new_session=True,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE,
    ) as process:  # fmt: skip
        try:
            output, errors = process.communicate(timeout=GIVE_UP_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return GIVE_UP_SECONDS, None
    if process.returncode:
        print(errors[-1500:], file=sys.stderr)
    return time.perf_counter() - start, None if process.returncode else output


def loss_of(predictions, test, entry):
    predicted, truth = pd.read_csv(predictions), pd.read_csv(test)[entry["target"]]
    if entry["task"] == "regression":
        return root_mean_squared_error(truth, predicted.iloc[:, 0])
    classes = sorted(predicted.columns)
    shares = predicted[classes].div(predicted.sum(axis=1), axis=0)
    return log_loss(truth.astype(str), shares, labels=classes)


def measure(tool, entry, folder):
    train, test = write_split(entry, folder)
    target, task = entry["target"], entry["task"]
    with tempfile.TemporaryDirectory() as scratch:
        if tool == "foldwise":
            kind = "regression" if task == "regression" else "classification"
            options = ["--target", target, "--task", kind, "--test", test, "--json"]
            seconds, output = timed([sys.executable, "-m", tool, "run", train, *options], scratch)
            loss = None if output is None else json.loads(output)["scores"]["test"]
        else:
            predictions = Path(scratch) / "predictions.csv"
            script = [peer_python(tool, folder), HERE / "peers" / f"{tool}_run.py"]
            seconds, output = timed([*script, train, test, target, task, predictions], scratch)
            loss = None if output is None else loss_of(predictions, test, entry)
    return {"loss": loss, "seconds": seconds}


def print_comparison(results):
    """A Markdown table of loss and seconds, then foldwise's ratios to each peer."""
    frame = pd.DataFrame(results).astype({"loss": float})
    loss = frame.pivot(index="table", columns="tool", values="loss")
    seconds = frame.pivot(index="table", columns="tool", values="seconds")
    tools = list(frame["tool"].unique())
    print("| table | " + " | ".join(tools) + " |\n" + "|---" * (len(tools) + 1) + "|")
    for table in frame["table"].unique():
        cells = [f"{loss.at[table, t]:.5g} in {seconds.at[table, t]:.0f} s" for t in tools]
        print(f"| {table} | " + " | ".join(cells).replace("nan in", "none in") + " |")
    for peer in [tool for tool in tools if tool in PEERS and "foldwise" in tools]:
        ratios = (loss["foldwise"] / loss[peer]).dropna()
        times = (seconds["foldwise"] / seconds[peer])[ratios.index]
        print(
            f"against {peer}: loss x{np.exp(np.log(ratios).mean()):.3f}, "
            f"time x{np.exp(np.log(times).mean()):.2f} (worst x{times.max():.2f}), "
            f"lower loss on {(ratios < 1).sum()} of {len(ratios)}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--tools", nargs="+", default=["foldwise", *PEERS])
    parser.add_argument("--tables", nargs="+", default=REPORTED)
    parser.add_argument("--again", nargs="+", default=[])
    options = parser.parse_args()
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    index = {Path(e["file"]).stem: e for e in json.loads((TABLES / "index.json").read_text())}
    results = []
    for tool in options.tools:
        for table in options.tables:
            kept = folder / f"{tool}_{table}.json"
            if tool in options.again or not kept.exists():
                kept.write_text(json.dumps(measure(tool, index[table], folder)))
            results.append({"tool": tool, "table": table, **json.loads(kept.read_text())})
            print(results[-1], file=sys.stderr)
    print_comparison(results)


if __name__ == "__main__":
    main()
