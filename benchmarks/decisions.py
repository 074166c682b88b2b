"""Do thresholds hold on new rows, and does calibration pay, for the model that is shipped?

    python benchmarks/decisions.py [--seeds 25]

Thresholds are judged on 20,000 fresh rows of a simulated source; a 95% bound should hold for
about 95% of the seeds. Calibration is judged on the hold-outs of real tables.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from intervals import problem_of, shared_tables
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, precision_score, recall_score

from foldwise import Problem
from foldwise.process import run_process
from foldwise.steps.training.decisions import choose_decision

REQUIREMENTS = {"recall>=0.9": recall_score, "precision>=0.8": precision_score}
SOURCES = [("measures", "lightgbm"), ("measures", "logistic"), ("blocks", "lightgbm")]
CALIBRATED = {
    "logistic": "logistic",
    "lightgbm, forest": "lightgbm,forest",
    "class-weighted logistic": [LogisticRegression(class_weight="balanced", max_iter=500)],
}
MOST_ROWS = 5000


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
    print("| source | models | requirement | held on fresh rows | of the assured | mean score |")
    print("|---|---|---|--:|--:|--:|")
    for kind, models in SOURCES:
        fresh, outcomes = simulated(20_000, 10**6, kind), {text: [] for text in REQUIREMENTS}
        for seed in range(seeds):
            table = simulated(1000, seed, kind)
            problem = Problem(data=table, target="y", positive=1, models=models)
            modelled = run_process(problem)
            blend, training = modelled.model.blend, modelled.dataset.training
            estimates = blend.predict(fresh)
            for text, score in REQUIREMENTS.items():
                options = training.options.model_copy(update={"require": (text,)})
                asked = replace(training, options=options)
                decision, warnings = choose_decision(asked, modelled.leaderboard, blend)
                named = decision.decide(decision.calibrated(estimates))
                outcomes[text].append((score(fresh.y, named), not warnings))
        for text, pairs in outcomes.items():
            scores, assured = map(np.array, zip(*pairs, strict=True))
            held = scores >= float(text.partition(">=")[2])
            print(
                f"| {kind} | {models} | `{text}` | {held.sum()} of {seeds} "
                f"| {held[assured].sum()} of {assured.sum()} | {scores.mean():.3f} |",
                flush=True,
            )


def calibration():
    print("| models | tables | calibrated | log loss with / without | worst table |")
    print("|---|--:|--:|--:|--:|")
    tables = [e for e in shared_tables() if e["task"] != "regression" and e["rows"] <= MOST_ROWS]
    for name, models in CALIBRATED.items():
        ratios, calibrated = [], 0
        for entry in tables:
            modelled = run_process(problem_of(entry, models=models))
            model, held = modelled.model, modelled.dataset.holdout
            both = (model.blend.predict(held.table), modelled.evaluation.predictions)
            before, after = (log_loss(held.y, p, labels=range(len(model.classes))) for p in both)
            ratios.append(after / before)
            calibrated += bool(model.decision.offsets)
        mean = np.exp(np.mean(np.log(ratios)))
        print(
            f"| {name} | {len(tables)} | {calibrated} | {mean:.3f} | {max(ratios):.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=25)
    thresholds(parser.parse_args().seeds)
    print()
    calibration()
