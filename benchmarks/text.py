"""The default run's test loss on tables with text, beside TF-IDF with a linear model.

    python benchmarks/text.py [TABLE ...]

The tables, their splits and the peer's losses are those of ../shared/data/text.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import FOLDWISE, measured

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data" / "text"


def main():
    peers = [json.loads(line) for line in (FOLDER / "peers.jsonl").read_text().splitlines()]
    ratios = []
    print("| Table | Loss | Best peer | Ratio | Seconds | Peak MB |\n|---|---|---|---|---|---|")
    for entry in json.loads((FOLDER / "index.json").read_text()):
        name = entry["name"]
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        train, test = (FOLDER / f"{name}.{side}.csv.gz" for side in ("train", "test"))
        metric = "rmse" if entry["task"] == "regression" else "log_loss"
        options = ["--target", entry["target"], "--task", entry["task"], "--metric", metric]
        with tempfile.TemporaryDirectory() as workspace:
            command = [*FOLDWISE, "run", train, "--test", test, *options, "--json"]
            run, seconds, megabytes = measured(command, workspace)
        loss, peer = run["scores"]["test"], min(p["loss"] for p in peers if p["table"] == name)
        ratios.append(loss / peer)
        cells = f"{loss:.5g} | {peer:.5g} | {ratios[-1]:.3f} | {seconds:.0f} | {megabytes:.0f}"
        print(f"| {name} | {cells} |", flush=True)
    print(f"\nGeometric mean {np.exp(np.log(ratios).mean()):.3f}, worst {max(ratios):.3f}")


if __name__ == "__main__":
    main()
