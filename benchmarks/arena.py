"""Test error and whole-run time on the TabArena tables, beside the published methods' errors.

    python benchmarks/arena.py --folder /tmp/arena [--budget 300] [--tables NAME...]

Each table is one `foldwise run` on its first published split, with its categorical columns passed
as the published methods had them. Results are kept in the folder, so an interrupted run resumes.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import FOLDWISE, measured

ARENA = Path(__file__).resolve().parents[2] / "shared" / "data" / "arena"
# Every third table of the index. No setting, family or rate was chosen on these.
HELD_OUT = [
    "GiveMeSomeCredit",
    "coil2000_insurance_policies",
    "diabetes",
    "houses",
    "online_shoppers_intention",
    "wine_quality",
]
ANCHOR = "AutoGluon 1.4 (best, 4h)"
PEERS = [ANCHOR, "CAT (default)", "REALMLP_GPU (tuned + ensemble)", "TABICLV2 (default)"]


def measure(entry, budget):
    """The error as TabArena counts it, the run's seconds and its peak megabytes."""
    train, test = (ARENA / f"{entry['name']}.{part}.csv.gz" for part in ("train", "test"))
    metric = entry["metric"].removeprefix("1-")
    task = "regression" if entry["task"] == "regression" else "classification"
    options = ["--target", entry["target"], "--task", task, "--metric", metric, "--test", test]
    for column in entry["categorical_columns"]:
        options += ["--type", f"{column}=category"]
    options += ["--budget", budget] if budget else []
    with tempfile.TemporaryDirectory() as workspace:
        result, seconds, peak = measured([*FOLDWISE, "run", train, *options, "--json"], workspace)
    score = result["scores"]["test"]
    return {"error": 1 - score if metric == "roc_auc" else score, "seconds": seconds, "peak": peak}


def print_tables(ours):
    published = pd.read_csv(ARENA / "published.csv")
    theirs = published.pivot(index="dataset", columns="method", values="metric_error")
    ratios = theirs.loc[ours.index].rdiv(ours["error"], axis=0)
    print("| Table | Tuned on | Error | Of AutoGluon 1.4 | Seconds | MB |\n" + "|---" * 6 + "|")
    for name, row in ours.iterrows():
        print(
            f"| {name} | {'no' if name in HELD_OUT else 'yes'} | {row['error']:.5g} "
            f"| {ratios.at[name, ANCHOR]:.3f} | {row['seconds']:.0f} | {row['peak']:.0f} |"
        )
    print("\n| Tables | " + " | ".join(PEERS) + " | Rank | Median seconds |\n" + "|---" * 7 + "|")
    is_held = ours.index.isin(HELD_OUT)
    for title, chosen in (("held out", is_held), ("tuned on", ~is_held), ("all", is_held | True)):
        if chosen.any():
            means = np.exp(np.log(ratios[chosen]).mean())
            print(
                f"| {chosen.sum()} {title} | "
                + " | ".join(f"{means[peer]:.3f}" for peer in PEERS)
                + f" | {(means > 1).sum() + 1} of {len(means) + 1}"
                + f" | {ours['seconds'][chosen].median():.0f} |"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--budget", type=int)
    parser.add_argument("--tables", nargs="+")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    index = {entry["name"]: entry for entry in json.loads((ARENA / "index.json").read_text())}
    results = {}
    for name in options.tables or index:
        kept = options.folder / f"{name}_{options.budget or 'default'}.json"
        if not kept.exists():
            kept.write_text(json.dumps(measure(index[name], options.budget)))
        results[name] = json.loads(kept.read_text())
    print_tables(pd.DataFrame(results).T)


if __name__ == "__main__":
    main()
