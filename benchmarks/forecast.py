"""Forecast errors and times beside the peers', with each of the last windows hidden in turn.

    python benchmarks/forecast.py FOLDER [--peers PYTHON]
    python benchmarks/forecast.py --large
    python benchmarks/forecast.py --walks 60

FOLDER holds tables and an index.json with each one's name, target, time, series, horizon and
season. The peers run in PYTHON, an environment with statsforecast, mlforecast and lightgbm;
without it, their errors come from the folder's peers.jsonl.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import FOLDWISE, measured

from foldwise import Problem
from foldwise.process import run_process
from foldwise.reading import ReadOptions, read_table

PEER_SCRIPT = Path(__file__).parent / "peers" / "forecast_run.py"
# Series, steps and horizon.
WALKS = [(1, 120, 4), (1, 400, 7), (5, 100, 4), (10, 150, 1), (20, 60, 3)]


def ours(history, entry, folder):
    """The forecast, by the two commands, and what the run took."""
    history.to_parquet(folder / "history.parquet")
    options = [f"--{key}={entry[key]}" for key in ("target", "time", "horizon")]
    result, *took = measured([*FOLDWISE, "run", "history.parquet", *options, "--json"], folder)
    measured([*FOLDWISE, "forecast", result["model_uri"], "-o", "next.csv", "--json"], folder)
    forecast = pd.read_csv(folder / "next.csv", parse_dates=[entry["time"]])
    return forecast, took, result["verdict"]


def peers(python, table, cut, entry, folder):
    """The MAE and seconds of each peer. They get steps by number, with gaps filled forward."""
    keys = table.groupby(entry["series"]).ngroup() if entry["series"] else 0
    wide = table.assign(unique_id=keys).pivot(
        index=entry["time"], columns="unique_id", values=entry["target"]
    )
    steps = int((wide.index < cut).sum())
    wide = wide.reset_index(drop=True).rename_axis("ds")
    known = wide[:steps].ffill().unstack().dropna().rename("y")
    known.to_csv(folder / "long.csv")
    arguments = ["long.csv", entry["horizon"], entry["season"], "peers.csv"]
    done = subprocess.run(
        [python, PEER_SCRIPT, *map(str, arguments)], cwd=folder, capture_output=True, check=True
    )
    forecasts = pd.read_csv(folder / "peers.csv", index_col=["unique_id", "ds"])
    errors = forecasts.sub(wide[steps:].unstack(), axis=0).abs().mean()
    return [
        {"peer": name, "mae": errors[name], "seconds": seconds}
        for name, seconds in json.loads(done.stdout.splitlines()[-1]).items()
    ]


def windows(folder, python, backs):
    for entry in json.loads((folder / "index.json").read_text()):
        keys = [*entry["series"], entry["time"]]
        whole = read_table(next(folder.glob(f"{entry['name']}.csv*")), ReadOptions()).typed
        times = np.unique(whole[entry["time"]])
        for back in range(1, backs + 1):
            hidden = times[len(times) - back * entry["horizon"] :][: entry["horizon"]]
            table = whole[whole[entry["time"]] <= hidden[-1]]
            is_known = table[entry["time"]] < hidden[0]
            where = {"table": entry["name"], "back": back}
            with tempfile.TemporaryDirectory() as place:
                forecast, took, verdict = ours(table[is_known], entry, Path(place))
                if python:
                    rivals = peers(python, table, hidden[0], entry, Path(place))
                    yield from (where | line for line in rivals)
            forecast[entry["time"]] = forecast[entry["time"]].dt.tz_localize(None)
            scored = table[~is_known].merge(forecast, on=keys).dropna(subset=entry["target"])
            assert len(scored) == table[~is_known][entry["target"]].count()
            y = scored[entry["target"]]
            yield where | {
                "peer": "foldwise",
                "mae": (y - scored["prediction"]).abs().mean(),
                "seconds": took[0],
                "covered": y.between(scored["prediction_low"], scored["prediction_high"]).sum(),
                "rows": len(scored),
                "go": verdict == "go",
            }


def compare(folder, python, backs):
    lines = pd.DataFrame(windows(folder, python, backs))
    own = lines[lines["peer"] == "foldwise"].groupby("table")[["covered", "rows", "go"]].sum()
    if not python:
        published = pd.read_json(folder / "peers.jsonl", lines=True)
        lines = pd.concat([lines, published[published["back"] <= backs]])
    errors = lines.pivot_table("mae", "table", "peer")
    ratios = errors.drop(columns="foldwise").rdiv(errors["foldwise"], axis=0)
    ratios.loc["geometric mean"] = np.exp(np.log(ratios).mean())
    print("Our MAE over each peer's:", ratios.round(3), sep="\n")
    print("Seconds:", lines.pivot_table("seconds", "table", "peer").round(1), sep="\n")
    print(own.assign(coverage=own["covered"] / own["rows"]))
    print(f"Pooled coverage: {own['covered'].sum() / own['rows'].sum():.3f}")


def large(series=10_000, steps=200):
    random = np.random.default_rng(0)
    week = 1 + 0.3 * np.sin(
        2 * np.pi * (np.arange(steps) + random.integers(7, size=(series, 1))) / 7
    )
    level = np.exp(random.normal(3, 1, (series, 1)) + random.normal(0, 0.02, week.shape).cumsum(1))
    table = pd.DataFrame(
        {
            "item": np.repeat([f"item {number}" for number in range(series)], steps),
            "day": np.tile(pd.date_range("2024-01-01", periods=steps), series),
            "units": random.poisson(level * week).ravel(),
        }
    )
    with tempfile.TemporaryDirectory() as place:
        _, took, verdict = ours(
            table, {"target": "units", "time": "day", "horizon": 14}, Path(place)
        )
    print(f"{series:,} series of {steps} steps: {took[0]:.0f} s, {took[1]:,.0f} MB, {verdict}")


def random_walks(count):
    """No forecast of a random walk beats its last value, so every go is false."""
    goes = 0
    for seed in range(count):
        series, steps, horizon = WALKS[seed % len(WALKS)]
        values = 100 + np.random.default_rng(seed).normal(size=(series, steps)).cumsum(axis=1)
        table = pd.DataFrame(
            {
                "name": np.repeat([f"walk {number}" for number in range(series)], steps),
                "day": np.tile(pd.date_range("2020-01-01", periods=steps), series),
                "y": values.ravel(),
            }
        )
        problem = Problem(data=table, target="y", time="day", horizon=horizon, refit=False)
        goes += run_process(problem).evaluation.verdict == "go"
    print(f"{goes} goes on {count} tables of random walks")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--windows", type=int, default=3)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--walks", type=int, metavar="TABLES")
    given = parser.parse_args()
    if given.walks:
        random_walks(given.walks)
    elif given.large:
        large()
    else:
        compare(given.folder, given.peers, given.windows)
