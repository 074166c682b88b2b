"""One cheap model at one setting, for questions about the data rather than for shipping."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from foldwise.core.arrays import Array
from foldwise.core.training import Training
from foldwise.families import Candidate
from foldwise.families.boosting import Boosting
from foldwise.families.grid import ONE_FIT, Grid
from foldwise.families.learner import Learner, Shape
from foldwise.runtime.blend import Member, Scaling
from foldwise.runtime.features import Encoder
from foldwise.steps.selection.folds import fit_rows


def quick_predictions(
    training: Training, linear: bool, columns: list[str], fit: Array, queries: list[Array]
) -> list[Array]:
    """Fit a linear model or 40 boosted trees on `columns` of the training rows at `fit`.

    Each of `queries` is positions too, and gets probabilities, (n, classes), or values, (n,).
    """
    used = training.rows.take(np.concatenate([fit, *queries]))
    training = replace(training, rows=used, features=columns)
    specs, classes = [training.columns[name] for name in columns], len(training.target.classes)
    encoder = Encoder(specs, "linear" if linear else "trees", training.target.task, 8, 8, 16)
    shape = Shape(
        len(fit), len(columns), classes, 0.0, training.options.seed, training.metric.objective
    )
    candidate = Candidate("quick", _linear(shape) if linear else _boosted(shape), encoder, shape, 0)
    fitted = fit_rows(
        training, candidate, np.arange(len(fit)), [len(candidate.learner.settings) - 1]
    )
    # A class that the sample lacks keeps about the share of half a row.
    scaling = Scaling(unseen=0.5 / len(fit))
    member = Member(
        "quick", 1, fitted.encoder, fitted.model_at(candidate, 0), fitted.coding, scaling
    )
    matrix = fitted.encoder.transform(training.columnar.take(slice(len(fit), None)))
    return np.split(member.predict(matrix), np.cumsum([len(query) for query in queries[:-1]]))


def _linear(shape: Shape) -> Learner:
    if shape.classes:
        return Grid(LogisticRegression(alpha=2.0, tol=2e-3), {}, ONE_FIT, "predict_proba")
    return Grid(Ridge(alpha=3.0), {}, ONE_FIT)


def _boosted(shape: Shape) -> Learner:
    """With no time to spend, boosting takes its fewest rounds."""
    return Boosting(
        shape,
        learning_rate=0.15,
        num_leaves=int(np.clip(shape.rows // 100, 4, 31)),
        min_data_in_leaf=int(np.clip(shape.rows // 20, 3, 20)),
        feature_fraction=1,
        lambda_l2=3,
        max_bin=63,
    )
