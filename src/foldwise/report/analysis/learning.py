"""A learning curve on one cheap model: would more rows help?"""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics import Answers, Metric, metric_named
from foldwise.core.rows import Fold
from foldwise.core.training import Training
from foldwise.steps.selection.quick import quick_predictions
from foldwise.steps.training.decisions.significance import clearly_positive, spread_sample

MOST_COLUMNS = 25
MOST_ROWS, FEWEST_ROWS = 12_000, 12
SCORED_ROWS = 3_000
MOST_FOLDS = 3
SIZES = 5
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
    columns, y = names[:MOST_COLUMNS], training.rows.y
    train, cv, last_gains, units = [], [], [], []
    for fold in folds:
        scored = fold.score[spread_sample(len(fold.score), SCORED_ROWS)]
        usable, losses = _in_order_of_use(training, fold), []
        for fit in (usable[:size] for size in sizes):
            fitted, held = quick_predictions(training, linear, columns, fit, [fit, scored])
            train.append(metric.score(Answers(y[fit], fitted)))
            cv.append(metric.score(Answers(y[scored], held)))
            losses.append(metric.objective.row_losses(y[scored], held))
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
