"""Permutation importance over the user's own columns."""

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.metrics import Metric
from foldwise.core.rows import Rows
from foldwise.core.sampling import weighted_sample
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.evaluation.predicted import answers_of
from foldwise.steps.evaluation.probing import Change, affordable_rows, estimates_under

WORK = 1_000_000
FEWEST_COLUMNS, MOST_COLUMNS = 12, 100
FEWEST_ROWS, ROWS_WORTH_A_COLUMN, MOST_ROWS = 80, 150, 3_000
MOST_SHUFFLES = 10


def permutation_importance(
    model: SupervisedModel, rows: Rows, metric: Metric, seed: int
) -> dict[str, float]:
    """The loss that shuffling a column adds, largest first.

    The work is set by the model's size. Where it does not reach to every column, the likeliest
    are measured and the others are absent from the result.
    """
    affordable = affordable_rows(model, WORK)
    names = [column.name for column in model.columns]
    count = min(
        len(names), int(np.clip(affordable // ROWS_WORTH_A_COLUMN, FEWEST_COLUMNS, MOST_COLUMNS))
    )
    each = int(np.clip(affordable // (count + 1), FEWEST_ROWS, MOST_ROWS))
    some, weights = weighted_sample(rows.y, each, seed, by_class=bool(model.classes))
    sampled = rows.take(some)
    typed, y = sampled.table, sampled.y
    usual = model.estimates(typed)
    if count < len(names):
        likeliest = np.argsort(-model.blend.contributions(typed), kind="stable")
        names = [names[position] for position in likeliest[:count]]

    # Donors are drawn by weight, so that a column keeps the mix of values of all the rows.
    random = np.random.default_rng(seed)
    shuffles = int(np.clip(each // len(y), 1, MOST_SHUFFLES))
    pool = np.searchsorted(weights.cumsum(), (np.arange(len(y)) + 0.5) * weights.mean())
    donors = [random.permutation(pool) for _ in range(shuffles)]
    changes = [_shuffled(typed[name], name, order) for name in names for order in donors]

    def loss(estimates: Array) -> float:
        score = float(metric.scores(answers_of(model, sampled, estimates), weights[None])[0])
        return metric.loss(score)

    losses = []
    for (_, moved, _), changed in zip(changes, estimates_under(model, typed, changes), strict=True):
        estimates = usual.copy()
        estimates[moved] = changed
        losses.append(loss(estimates))
    # Shuffling can leave a metric undefined, as precision is once no row is flagged.
    added = np.nan_to_num(np.reshape(losses, (len(names), shuffles)) - loss(usual)).mean(axis=1)
    return {names[j]: float(added[j]) for j in np.argsort(-added, kind="stable")}


def _shuffled(cells: pd.Series, name: str, donors: Array) -> Change:
    """Only the rows whose value changes need predicting again."""
    codes = cells.factorize()[0]
    moved = np.flatnonzero(codes[donors] != codes)
    return name, moved, cells.to_numpy()[donors[moved]]
