"""PathSearchCV beside GridSearchCV and scikit-learn's own path estimators.

    python benchmarks/path_search.py [tables] [matrix] [scaling] [--only ridge,svm]

Both sides get two workers, five folds and a refit. The workers are started before any timing.
With --tuning-tables, it takes the tables that the solvers were developed on.
On a busy machine, compare the tables with --cpu; --keep FOLDER times GridSearchCV only once.
"""

import argparse
import json
import tracemalloc
import warnings
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter, process_time

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    Lasso,
    LassoCV,
    LogisticRegression,
    LogisticRegressionCV,
    Ridge,
    RidgeCV,
)
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from foldwise import PathSearchCV

ABOVE = Path(__file__).resolve().parents
TABLES = next((up for up in ABOVE if (up / "shared").is_dir()), ABOVE[2]) / "shared/data/tables"
WORKERS = 2
# The model, its grid, the scorer, the tables used in development, and tables that chose nothing.
FAMILIES = {
    "ridge": (
        Ridge(),
        {"alpha": np.logspace(-3, 3, 30)},
        "r2",
        ["abalone.csv", "ames.csv"],
        ["winequality-white.csv", "taxis.csv"],
    ),
    "lasso": (
        Lasso(max_iter=5000),
        {"alpha": np.logspace(-3.5, -0.5, 30)},
        "r2",
        ["abalone.csv", "california_housing.csv"],
        ["insurance.csv", "bike_hour.csv"],
    ),
    "logistic": (
        LogisticRegression(max_iter=1000),
        {"alpha": np.logspace(3, -2, 20)},
        "neg_log_loss",
        ["telco_churn.csv", "segment.arff"],
        ["credit_g.csv", "vehicle.csv"],
    ),
    "knn": (
        KNeighborsClassifier(),
        {"n_neighbors": list(range(1, 30, 2)), "weights": ["uniform", "distance"]},
        "accuracy",
        ["bank.csv", "phoneme.csv", "mammography.csv"],
        ["credit_g.csv", "telco_churn.csv"],
    ),
    "svm": (
        SVC(),
        {"C": [0.1, 1, 10, 100], "gamma": [0.003, 0.01, 0.03, 0.1]},
        "accuracy",
        ["bank.csv", "spambase.csv", "phoneme.csv", "segment.arff", "mammography.csv"],
        ["credit_g.csv", "telco_churn.csv"],
    ),
}


def load(name):
    """The table's features and target, and the usual preprocessing for them."""
    entries = json.loads((TABLES / "index.json").read_text())
    entry = next(entry for entry in entries if entry["file"] == name)
    table = pd.read_csv(TABLES / name, **entry["read_csv_kwargs"]).dropna(subset=entry["target"])
    y = table.pop(entry["target"])
    X = table.drop(columns=entry["leak_columns"] + entry["id_columns"])
    numbers = list(X.select_dtypes("number"))
    categories = [column for column in X if column not in numbers and X[column].nunique() <= 50]
    preprocessing = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories),
    )
    # One grid of lasso penalties then suits every table.
    return X, (y - y.mean()) / y.std() if entry["task"] == "regression" else y, preprocessing


def timed(search, X, y, clock=perf_counter):
    """The best of three fits, or of fewer once they have taken 0.6 seconds."""
    times = []
    while len(times) < 3 and sum(times) < 0.6:
        fitted = clone(search)
        started = clock()
        fitted.fit(X, y)
        times.append(clock() - started)
    return min(times), fitted


def measured(kind, family, name, options):
    """The seconds, the mean scores and the chosen candidate of one search of one table."""
    model, grid, scoring, *_ = FAMILIES[family]
    X, y, preprocessing = load(name)
    search = kind(
        Pipeline([("preprocessing", preprocessing), ("model", model)]),
        {f"model__{parameter}": values for parameter, values in grid.items()},
        scoring=scoring,
        cv=(KFold if scoring == "r2" else StratifiedKFold)(5, shuffle=True, random_state=0),
        n_jobs=1 if options.cpu else WORKERS,
    )
    with threadpool_limits(1 if options.cpu else None):
        seconds, fitted = timed(search, X, y, process_time if options.cpu else perf_counter)
    scores = fitted.cv_results_["mean_test_score"].tolist()
    return {"rows": len(X), "seconds": seconds, "scores": scores, "best": int(fitted.best_index_)}


def grid_search(family, name, options):
    """GridSearchCV's result, measured once if there is a folder to keep it in."""
    if options.keep is None:
        return measured(GridSearchCV, family, name, options)
    file = options.keep / f"{family}-{Path(name).stem}-{'cpu' if options.cpu else 'wall'}.json"
    if not file.exists():
        options.keep.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(measured(GridSearchCV, family, name, options)))
    return json.loads(file.read_text())


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def on_tables(options):
    header(
        *("Family", "Table", "Rows", "Candidates", "GridSearchCV, s", "PathSearchCV, s"),
        *("Speed-up", "Largest gap in mean score", "Same choice"),
    )
    gains = {}
    for family in options.only:
        for name in FAMILIES[family][3 if options.tuning_tables else 4]:
            plain = grid_search(family, name, options)
            path = measured(PathSearchCV, family, name, options)
            gaps = np.subtract(plain["scores"], path["scores"])
            gains.setdefault(family, []).append(plain["seconds"] / path["seconds"])
            row(
                *(family, Path(name).stem, f"{plain['rows']:,}", len(gaps)),
                *(f"{plain['seconds']:.2f}", f"{path['seconds']:.3f}", f"{gains[family][-1]:.1f}x"),
                *(f"{abs(gaps).max():.0e}", "yes" if plain["best"] == path["best"] else "no"),
            )
    means = {family: geometric_mean(values) for family, values in gains.items()}
    header(*means, "Geometric mean")
    row(*(f"{gain:.1f}x" for gain in [*means.values(), geometric_mean(means.values())]))


def matrix(rows, columns, for_classes):
    if for_classes:
        return make_classification(rows, columns, n_informative=columns // 2, random_state=0)
    X, y = make_regression(rows, columns, n_informative=columns // 2, noise=100, random_state=0)
    return X, y / y.std()


def on_matrix(options):
    header("Rival", "Matrix", "Workers", "Rival, s", "PathSearchCV, s", "Speed-up")
    alphas = FAMILIES["lasso"][1]["alpha"]
    rivals = {
        "ridge": RidgeCV(FAMILIES["ridge"][1]["alpha"], cv=5),
        "lasso": LassoCV(alphas=alphas, cv=5, max_iter=5000),
        "logistic": LogisticRegressionCV(
            alphas=FAMILIES["logistic"][1]["alpha"],
            cv=5,
            l1_ratios=(0,),
            scoring="neg_log_loss",
            max_iter=1000,
        ),
    }
    for family in (family for family in options.only if family in rivals):
        model, grid, scoring, *_ = FAMILIES[family]
        for rows, columns in ((5_000, 50), (20_000, 100)):
            X, y = matrix(rows, columns, family == "logistic")
            for workers in (1, WORKERS):
                rival = rivals[family]
                if "n_jobs" in rival.get_params():
                    rival.set_params(n_jobs=workers)
                theirs, _ = timed(rival, X, y)
                ours, _ = timed(PathSearchCV(model, grid, scoring=scoring, n_jobs=workers), X, y)
                row(
                    *(type(rival).__name__, f"{rows:,} x {columns}", workers),
                    *(f"{theirs:.3f}", f"{ours:.3f}", f"{theirs / ours:.1f}x"),
                )


def scaling(options):
    """One fold. The memory is what NumPy and Python hold; libsvm's cache adds up to 200 MB."""
    header("Family", "Rows", "Seconds", "Growth", "Expected", "Peak memory, MB", "Table, MB")
    sizes = {"knn": (4_000, "up to 100x"), "svm": (1_000, "100x or more")}
    for family in options.only:
        model, grid, scoring, *_ = FAMILIES[family]
        if family == "svm":
            grid = {"C": [0.3, 1], "gamma": [0.01, 0.03]}
        fewest, expected = sizes.get(family, (20_000, "10x"))
        times = []
        for rows in (fewest, 10 * fewest):
            X, y = matrix(rows, 30, scoring != "r2")
            split = next(KFold(5).split(X))
            search = PathSearchCV(model, grid, scoring=scoring, refit=False, cv=[split])
            times.append(timed(search, X, y)[0])
            tracemalloc.start()
            search.fit(X, y)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            growth = (f"{times[1] / times[0]:.0f}x", expected) if times[1:] else ("", "")
            sizes_in_mb = (f"{size / 1e6:.0f}" for size in (peak, X.nbytes))
            row(family, f"{rows:,}", f"{times[-1]:.3f}", *growth, *sizes_in_mb)


def main():
    parts = {"tables": on_tables, "matrix": on_matrix, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; default: all")
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(FAMILIES))
    parser.add_argument("--tuning-tables", action="store_true", help="those used in development")
    parser.add_argument("--cpu", action="store_true", help="CPU seconds of one thread, for tables")
    parser.add_argument("--keep", type=Path, help="a folder that keeps GridSearchCV's results")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    warm_up = make_pipeline(StandardScaler(), Ridge())
    workers = 1 if options.cpu else WORKERS
    for kind in (GridSearchCV, PathSearchCV):
        kind(warm_up, {"ridge__alpha": [1, 2]}, n_jobs=workers).fit(*matrix(100, 4, False))
    for part in options.parts or parts:
        parts[part](options)


if __name__ == "__main__":
    main()
