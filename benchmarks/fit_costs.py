"""Measure the rates of runtime/costs.py on this machine, and print them beside today's.

    python benchmarks/fit_costs.py [FAMILY...]

Each family is fitted on random tables of several shapes, and its model predicts them. The rates
are the non-negative least-squares fit of the counted operations to the CPU seconds, in relative
error. Changing a rate changes the planned work, and so the models.
"""

import sys
import time
import warnings
from itertools import product

import numpy as np
from scipy.optimize import nnls

from foldwise.core.metrics.objectives import LogLoss, SquaredError
from foldwise.families import FAMILIES
from foldwise.families.learner import FitInputs, Shape
from foldwise.runtime.blend import Member, Scaling, TargetCoding
from foldwise.runtime.costs import SECONDS
from foldwise.steps.selection.jobs import one_thread

ROWS, WIDTHS, CLASSES = (400, 2500, 20_000), (6, 30, 150), (0, 2, 5)
SECONDS_A_FIT = 0.15
# Operations that always come together cannot be told apart, so each is drawn to today's rate.
PULL = 0.1


def timed(function, *arguments):
    started = time.thread_time()
    result = function(*arguments)
    return result, time.thread_time() - started


def measurements(family):
    """Pairs of counted work and the seconds that it took."""
    random = np.random.default_rng(0)
    for rows, width, classes in product(ROWS, WIDTHS, CLASSES):
        if family.only not in (None, "classification" if classes else "regression"):
            continue
        objective = LogLoss() if classes else SquaredError()
        learner = family.build(Shape(rows, width, classes, SECONDS_A_FIT, 0, objective))
        wanted = list(range(len(learner.settings)))
        if learner.work(wanted).seconds > 3 * SECONDS_A_FIT:
            continue
        X = random.normal(size=(rows, width))
        y = (np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + random.normal(size=rows)) / 1.6
        if classes:
            y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
        path, seconds = timed(learner.fit_path, FitInputs(X, y, classes, [X[: rows // 4]]), wanted)
        yield learner.work(wanted), seconds
        model = learner.model_at(path.fitted, wanted[-1])
        predictor = Member("", 1, None, model, TargetCoding(learner.method), Scaling()).predictor
        predictor.predict(X[:1])
        yield predictor.work() * 400, timed(predictor.predict, X[:400])[1]


def main():
    warnings.simplefilter("ignore")
    with one_thread():
        pairs = [pair for name in sys.argv[1:] or FAMILIES for pair in measurements(FAMILIES[name])]
    names = [name for name in SECONDS if any(work.counts.get(name) for work, _ in pairs)]
    shares = np.array(
        [
            [work.counts.get(name, 0) * SECONDS[name] / took for name in names]
            for work, took in pairs
        ]
    )
    wanted = np.append(np.ones(len(pairs)), np.full(len(names), PULL))
    factors = nnls(np.vstack([shares, PULL * np.eye(len(names))]), wanted)[0]
    for name, factor in zip(names, factors, strict=True):
        print(f'    "{name}": {SECONDS[name] * factor:.2g},  # {factor:.2f} of today\'s')
    for title, planned in (("today's", shares.sum(axis=1)), ("fitted", shares @ factors)):
        low, middle, high = np.quantile(planned, [0.1, 0.5, 0.9])
        print(f"planned / measured, {title} rates: {middle:.2f} (80% in {low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main()
