"""Do thresholds hold on new rows, and does calibration pay, for the model that is shipped?

    python benchmarks/decisions.py [--seeds 40]

Thresholds are judged on 20,000 fresh rows of a simulated source; a 95% bound should hold for
about 95% of the seeds. Calibration is judged on the hold-outs of real tables.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from intervals import problem_of, shared_tables
from sklearn.metrics import log_loss, precision_score, recall_score

from foldwise import Problem
from foldwise.decisions import choose_decision
from foldwise.process import run_process

REQUIREMENTS = {"recall>=0.9": recall_score, "precision>=0.8": precision_score}
MOST_ROWS = 6000


def simulated(rows, seed, kind):
    random = np.random.default_rng(seed)
    if kind == "measures":
        table = pd.DataFrame(random.normal(size=(rows, 6))).add_prefix("x")
        odds = 2 * table.x0 + table.x1 * table.x2 - 1
    else:  # few distinct rows, so that whole blocks of them share a probability
        table = pd.DataFrame({"x0": random.choice(list("abcde"), rows)})
        odds = table.x0.map(dict(zip("abcde", [-4, -2, -1.2, 1, 3], strict=True)))
    return table.assign(y=(random.logistic(size=rows) < odds).astype(int))


def thresholds(seeds):
    print("| source | models | requirement | assured | held on fresh rows | mean score |")
    print("|---|---|---|--:|--:|--:|")
    for kind, models in [
        ("measures", "lightgbm"),
        ("measures", "logistic"),
        ("blocks", "lightgbm"),
    ]:
        fresh, outcomes = simulated(20_000, 10**6, kind), {text: [] for text in REQUIREMENTS}
        for seed in range(seeds):
            problem = Problem(
                data=simulated(1000, seed, kind), target="y", positive=1, models=models
            )
            modelled = run_process(problem)
            blend, training = modelled.model.blend, modelled.dataset.training
            estimates = blend.predict(fresh)
            for text, score in REQUIREMENTS.items():
                asked = replace(training, problem=problem.model_copy(update={"require": (text,)}))
                decision, findings = choose_decision(asked, modelled.leaderboard, blend)
                if not findings:
                    named = decision.decide(decision.calibrated(estimates))
                    outcomes[text].append(score(fresh.y, named))
        for text, scores in outcomes.items():
            held = np.sum(np.array(scores) >= float(text.partition(">=")[2]))
            print(
                f"| {kind} | {models} | `{text}` | {len(scores)} of {seeds} "
                f"| {held} | {np.mean(scores):.3f} |",
                flush=True,
            )


def calibration():
    print("| table | models | slope | log loss without | with |\n|---|---|--:|--:|--:|")
    ratios = []
    for entry in shared_tables():
        if entry["task"] == "regression" or entry["rows"] > MOST_ROWS:
            continue
        for models in ("logistic", "lightgbm,forest"):
            modelled = run_process(problem_of(entry, models=models))
            model, held = modelled.model, modelled.dataset.holdout
            both = (model.blend.predict(held.table), modelled.evaluation.predictions)
            before, after = (log_loss(held.y, p, labels=range(len(model.classes))) for p in both)
            ratios.append(after / before)
            if model.decision.offsets:
                name, slope = Path(entry["file"]).stem, model.decision.slope
                print(
                    f"| {name} | {models} | {slope:.2f} | {before:.4g} | {after:.4g} |", flush=True
                )
    mean = np.exp(np.mean(np.log(ratios)))
    print(
        f"\nOf {len(ratios)} runs, these were calibrated. Mean ratio of loss over all: {mean:.4f}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    thresholds(parser.parse_args().seeds)
    print()
    calibration()
