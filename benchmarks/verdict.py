"""How often the verdict is right, and what looking for structure costs.

python benchmarks/verdict.py generated [--seeds 20] [--only WORD]   false and true goes, by kind
python benchmarks/verdict.py dependent    ../shared's panels and series, with and without options
python benchmarks/verdict.py ordinary     its other tables that get a stricter split or a blocker
python benchmarks/verdict.py speed        the search's share of a run; `check` on a million rows
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import verdict_conditions
import verdict_structures
from measuring import FOLDWISE, TITANIC, measured

from foldwise import Problem
from foldwise.process import Process, run_process, select_data
from foldwise.steps.preprocessing.diagnostics import diagnose
from foldwise.steps.preprocessing.inspection import Inspection
from foldwise.steps.preprocessing.validation.training import Validation

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
KINDS = verdict_structures.KINDS | verdict_conditions.KINDS
# Other measures of the same care that RandHIE's visits count.
OUTCOMES = (
    *("outpdol", "drugdol", "suppdol", "mentdol", "inpdol", "meddol", "totadm", "inpmis"),
    *("mentvis", "notmdvis", "lnmeddol", "binexp"),
)


def entries(folder, options):
    index = json.loads((options.shared / folder / "index.json").read_text(encoding="utf-8"))
    return [each for each in index if options.only in each.get("file", each.get("name"))]


def blockers(dataset):
    return [each.code for each in diagnose(dataset.training) if each.severity == "blocker"]


def prepared(**settings):
    return select_data(Problem(**settings))


def quick_run(dataset, options):
    """Steps 3 to 7 with one linear family, and one that remembers rows, as a false go needs.

    The suite that is derived from the training rows cannot fail on them, and is left out.
    """
    training = dataset.training
    if not options.all_models:
        models = ("logistic" if training.target.classes else "ridge", "knn")
        training = replace(training, options=training.options.model_copy(update={"models": models}))
        dataset = replace(dataset, training=training)
    inspection = Inspection(Validation({"expectations": []}, {}, []), diagnose(training))
    process = Process(validate_dataset=lambda _: inspection)
    return process.judge(dataset, process.learn(dataset))


def is_go(table, settings, options):
    dataset = prepared(data=table, target="y", **settings)
    # A blocker is a no-go whatever the model.
    return not blockers(dataset) and quick_run(dataset, options).evaluation.verdict == "go"


def generated(options):
    print(f"| Kind | False goes of {options.seeds} | True goes |\n|---|---|---|")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for name, makers in KINDS.items():
        if options.only in name:
            goes = [sum(is_go(*make(seed), options) for seed in seeds) for make in makers]
            print(f"| {name} | {goes[0]} | {goes[1]} |", flush=True)


def outcome(run):
    training, judged = run.dataset.training, run.evaluation
    score, split = judged.scores[training.metric.name], training.splitter.split
    return (
        f"{split.kind} {', '.join(split.by)}: {score.value:.4g} "
        f"({score.low:.4g} to {score.high:.4g}), {judged.verdict}"
    )


def dependent(options):
    print("| Table | With --group or --time | No option | No option, no id |\n|---|---|---|---|")
    for entry in entries("panels", options):
        table = pd.read_csv(options.shared / "panels" / entry["file"])
        table = table.drop(columns=list(OUTCOMES), errors="ignore")
        names = np.atleast_1d(entry["entity"]).tolist()
        who = table[names].astype(str).agg("-".join, axis=1)
        cases = [
            {"data": table.assign(**{names[-1]: who}), "group": names[-1]},
            {"data": table},
            {"data": table.drop(columns=names[-1])},
        ]
        runs = (quick_run(prepared(target=entry["target"], **case), options) for case in cases)
        print(f"| {entry['file']} | {' | '.join(map(outcome, runs))} |", flush=True)
    for entry in entries("time", options):
        case = {"data": options.shared / "time" / f"{entry['name']}.csv.gz"}
        runs = (
            quick_run(prepared(target=entry["target"], time=column, refit=False, **case), options)
            for column in (entry["time"], None)
        )
        print(f"| {entry['name']} | {' | '.join(map(outcome, runs))} | |", flush=True)


def ordinary_problems(options):
    for entry in entries("tables", options):
        data = options.shared / "tables" / entry["file"]
        data = data if entry["has_header"] else pd.read_csv(data, **entry["read_csv_kwargs"])
        yield (
            entry["file"],
            {"data": data, "target": entry["target"], "drop": entry["leak_columns"]},
        )
    for entry in entries("arena", options):
        name, folder = entry["name"], options.shared / "arena"
        alone = {"data": folder / f"{name}.train.csv.gz", "target": entry["target"]}
        yield name, alone
        yield f"{name} --test", alone | {"test": folder / f"{name}.test.csv.gz"}


def ordinary(options):
    print("| Table | No option | With --split random | Blockers |\n|---|---|---|---|")
    for name, settings in ordinary_problems(options):
        dataset = prepared(**settings)
        choice, found = dataset.split_choice, blockers(dataset)
        if found or dataset.other_use or (choice and choice.kind != "random"):
            runs = (quick_run(d, options) for d in (dataset, prepared(split="random", **settings)))
            print(f"| {name} | {' | '.join(map(outcome, runs))} | {', '.join(found)} |", flush=True)


def processor_seconds(step, *arguments):
    started = time.process_time()
    step(*arguments)
    return time.process_time() - started


def million_rows(has_entities):
    random, rows = np.random.default_rng(0), 1_000_000
    table = verdict_structures.normal_columns(random, rows, 7, "x")
    who = random.integers(rows // 5, size=rows)
    drive = random.normal(size=rows // 5)[who] * 3 * has_entities + table["x0"]
    return table.assign(
        customer=who,
        region=random.choice(list("abcdefgh"), rows),
        day=verdict_structures.days(random.integers(1000, size=rows)),
        y=verdict_structures.label(random, drive),
    )


def speed(options):
    problems = {"titanic.csv": {"data": TITANIC, "target": "Survived"}}
    if options.shared.exists():
        problems |= {n: p for n, p in ordinary_problems(options) if n in ("bank.csv", "ames.csv")}
    select_data(Problem(**problems["titanic.csv"]))  # Imports are paid for by any run.
    for name, settings in problems.items():
        searching = processor_seconds(select_data, Problem(**settings))
        searching -= processor_seconds(select_data, Problem(**settings, split="random"))
        whole = processor_seconds(run_process, Problem(**settings))
        print(f"{name}: {searching:.2f} of {whole:.1f} processor seconds", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for has_entities in (False, True):
            million_rows(has_entities).to_csv(Path(folder, "rows.csv"), index=False)
            command = [*FOLDWISE, "check", "rows.csv", "--target", "y", "--json"]
            checked, seconds, _ = measured(command, folder)
            print(f"check, a million rows, {checked['split']['kind']} split: {seconds:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (generated, dependent, ordinary, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, nargs="?", default="generated")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--only", default="", help="the kinds or tables with this in their name")
    parser.add_argument("--all-models", action="store_true", help="the default families")
    parser.add_argument("--shared", type=Path, default=SHARED)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
