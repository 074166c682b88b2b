"""Time each estimator beside scikit-learn's, and count correct digits on the NIST problems.

python benchmarks/estimators.py

Times are for a fit and a prediction on the same rows, on one thread: the best of a few tries.
"""

import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import cluster, decomposition, linear_model, neighbors, svm
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_limits

from foldwise import estimators as ours

NIST = Path(__file__).resolve().parents[2] / "shared" / "data" / "nist"
SMALL, LARGE = (300, 5), (200_000, 30)
# The name, ours, scikit-learn's, and the large shapes.
PAIRS = [
    ("least squares", ours.LeastSquares(), linear_model.LinearRegression(), [LARGE]),
    ("ridge", ours.LeastSquares("l2"), linear_model.Ridge(), [LARGE]),
    ("lasso", ours.LeastSquares("l1", 0.01), linear_model.Lasso(0.01), [LARGE]),
    ("logistic", ours.Logistic(), linear_model.LogisticRegression(), [LARGE]),
    ("principal components", ours.PrincipalComponents(), decomposition.PCA(), [LARGE]),
    ("k-means", ours.KMeans(8), cluster.KMeans(8, random_state=0), [LARGE]),
    (
        "nearest neighbours",
        ours.NeighboursClassifier(),
        neighbors.KNeighborsClassifier(),
        [(20_000, 30), (20_000, 2)],
    ),
    ("SVM, RBF", ours.SupportVectorMachine(), svm.SVC(), [(8_000, 30)]),
    (
        "SVM, linear",
        ours.SupportVectorMachine(kernel="linear"),
        svm.SVC(kernel="linear"),
        [(2_000, 30)],
    ),
]


def table_for(name, rows, columns):
    if name == "k-means":
        return make_blobs(rows, columns, centers=8, cluster_std=4, random_state=0)
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    y = X @ random.normal(size=columns) / np.sqrt(columns) + 0.5 * random.normal(size=rows)
    return X, y if name in ("least squares", "ridge", "lasso") else (y > 0).astype(int)


def seconds(model, X, y):
    tries = []
    while len(tries) < 2 or (sum(tries) < 0.5 and len(tries) < 20):
        started = time.perf_counter()
        model.fit(X, y)
        (model.predict if hasattr(model, "predict") else model.transform)(X)
        tries.append(time.perf_counter() - started)
    return min(tries)


def print_times():
    print("| Estimator | Rows × columns | foldwise | scikit-learn | Ratio |\n|---|---|---|---|---|")
    for name, mine, theirs, shapes in PAIRS:
        for rows, columns in [SMALL, *shapes]:
            X, y = table_for(name, rows, columns)
            a, b = seconds(mine, X, y), seconds(theirs, X, y)
            cells = f"{rows:,} × {columns} | {1000 * a:,.1f} ms | {1000 * b:,.1f} ms | {a / b:.1f}"
            print(f"| {name} | {cells} |", flush=True)


def print_digits():
    print("\n| NIST problem | Correct digits: foldwise | scikit-learn |\n|---|---|---|")
    for name, problem in json.loads((NIST / "certified.json").read_text()).items():
        table = pd.read_csv(NIST / problem["file"])
        X = table[problem["predictors"]].to_numpy(float)
        X = np.hstack([X**power for power in range(1, problem["polynomial_degree"] + 1)])
        digits = []
        for kind in (ours.LeastSquares, linear_model.LinearRegression):
            model = kind(fit_intercept=problem["intercept"]).fit(X, table[problem["target"]])
            found = np.r_[[model.intercept_] * problem["intercept"], model.coef_]
            error = np.abs(found / problem["coefficients"] - 1).max()
            digits.append(f"{abs(np.log10(np.clip(error, 1e-15, 1))):.1f}")
        print(f"| {name} | {' | '.join(digits)} |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        print_times()
    if NIST.exists():
        print_digits()
