"""A learning curve on one cheap model: would more rows help?"""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics import Answers, Metric, metric_named
from foldwise.core.rows import Fold
from foldwise.core.training import Training
from foldwise.families.boosting import REPEATABLE
from foldwise.runtime.columnar import Columnar, columnar
from foldwise.runtime.features import Encoder
from foldwise.steps.training.decisions.significance import clearly_positive, spread_sample

MOST_COLUMNS = 25
MOST_ROWS, FEWEST_ROWS = 12_000, 12
SCORED_ROWS = 3_000
MOST_FOLDS = 3
SIZES = 5
ROUNDS = 40
# Boosting grows a tree for each class, which past this many is no longer cheap.
MOST_BOOSTED_CLASSES = 10


@dataclass(frozen=True)
class LearningCurve:
    """Each size is double the one before. `gain` is the share of the loss that the last doubling
    took off, and `clear` says whether that is beyond noise.
    """

    model: str
    metric: Metric
    sizes: Array
    train: Array
    cv: Array
    gain: float
    clear: bool
    reaches_all_rows: bool


def learning_curve(training: Training, names: list[str], linear: bool) -> LearningCurve | None:
    """On the first of the columns in `names`, with a linear model or a few boosted trees."""
    classes = len(training.target.classes)
    linear = linear or classes > MOST_BOOSTED_CLASSES
    outputs = classes if classes > 2 else 1
    most = MOST_ROWS // (max(outputs // 5, 1) if linear else outputs)
    available = len(training.folds[-1].fit)
    folds = training.folds[
        -int(np.clip(most // (2 * available), 1, MOST_FOLDS // min(outputs, 2))) :
    ]
    largest = min(most, *(len(fold.fit) for fold in folds))
    sizes = np.array([n for k in reversed(range(SIZES)) if (n := largest >> k) >= FEWEST_ROWS])
    if len(sizes) < 2:
        return None

    metric = metric_named(None, training.target.task)
    specs = [training.columns[name] for name in names[:MOST_COLUMNS]]
    encoder = Encoder(
        specs, "linear" if linear else "trees", "classes" if classes else "regression", 8, 8, 16
    )
    table = training.rows.table[[spec.name for spec in specs]]
    train, cv, last_gains, units = [], [], [], []
    for fold in folds:
        scored = fold.score[spread_sample(len(fold.score), SCORED_ROWS)]
        positions = np.r_[_in_order_of_use(training, fold)[:largest], scored]
        rows, y = columnar(table.iloc[positions], specs), training.rows.y[positions]
        losses = []
        for size in sizes:
            fitted, held = _predictions(encoder, rows, y[:size], largest, classes)
            train.append(metric.score(Answers(y[:size], fitted)))
            cv.append(metric.score(Answers(y[largest:], held)))
            losses.append(metric.objective.row_losses(y[largest:], held))
        last_gains.append(losses[-2] - losses[-1])
        units.append(training.rows.units[scored])
    on_train, on_cv = (np.array(s, float).reshape(len(folds), -1).mean(axis=0) for s in (train, cv))
    return LearningCurve(
        model="a linear model" if linear else "a small boosted model",
        metric=metric,
        sizes=sizes,
        train=on_train,
        cv=on_cv,
        gain=float(1 - on_cv[-1] / on_cv[-2]) if on_cv[-2] else 0.0,
        clear=clearly_positive(np.concatenate(last_gains), np.concatenate(units), errors=1.65),
        reaches_all_rows=largest > 0.6 * available,
    )


def _in_order_of_use(training: Training, fold: Fold) -> Array:
    """The newest rows first, or else unit by unit; units are hashes, so their order is random."""
    if training.splitter.ordered:
        return fold.fit[::-1]
    return np.asarray(fold.fit[np.argsort(training.rows.units[fold.fit], kind="stable")])


def _predictions(
    encoder: Encoder, rows: Columnar, y: Array, first_scored: int, classes: int
) -> list[Array]:
    """Fit on the first len(y) rows; predict those, and the rows from `first_scored` on."""
    matrix = encoder.fit_transform(rows.take(slice(len(y))), y)
    both = np.vstack([matrix, encoder.transform(rows.take(slice(first_scored, None)))])
    fit = _linear if encoder.view == "linear" else _boosted
    if not classes:
        centre, spread = y.mean(), y.std() or 1.0
        return np.split(fit(matrix, (y - centre) / spread, both, 0) * spread + centre, [len(y)])
    seen, codes = np.unique(y, return_inverse=True)
    # A class that the sample lacks keeps about the share of half a row.
    shares = np.full((len(both), classes), 0.5 / len(y) if len(seen) < classes else 0.0)
    shares[:, seen] = fit(matrix, codes, both, len(seen)) if len(seen) > 1 else 1.0
    return np.split(shares / shares.sum(axis=1, keepdims=True), [len(y)])


def _linear(matrix: Array, y: Array, queries: Array, classes: int) -> Array:
    from sklearn.linear_model import LogisticRegression, Ridge

    if not classes:
        return np.asarray(Ridge(alpha=3.0).fit(matrix, y).predict(queries))
    return np.asarray(LogisticRegression(C=0.5, tol=2e-3).fit(matrix, y).predict_proba(queries))


def _boosted(matrix: Array, y: Array, queries: Array, classes: int) -> Array:
    import lightgbm

    settings = {
        "objective": {0: "regression", 2: "binary"}.get(classes, "multiclass"),
        "num_class": classes if classes > 2 else 1,
        "learning_rate": 0.15,
        "num_leaves": int(np.clip(len(y) // 100, 4, 31)),
        "min_data_in_leaf": int(np.clip(len(y) // 20, 3, 20)),
        "lambda_l2": 3,
        "max_bin": 63,
    } | REPEATABLE
    booster = lightgbm.train(settings, lightgbm.Dataset(matrix, y), ROUNDS)
    output = np.asarray(booster.predict(queries, num_threads=1))
    return np.column_stack([1 - output, output]) if classes == 2 else output
