"""Permutation importance over the user's own columns."""

import numpy as np
import pandas as pd

from foldwise.dataset import Rows
from foldwise.evaluation.metrics import Answers, Metric
from foldwise.evaluation.sampling import weighted_sample
from foldwise.runtime.model import SupervisedModel


def permutation_importance(
    model: SupervisedModel, rows: Rows, metric: Metric, seed: int
) -> dict[str, float]:
    """The loss that shuffling each column adds, largest first."""
    names = [column.name for column in model.columns]
    measured = names[:40]
    some, weights = weighted_sample(rows.y, 2000 // len(measured), seed, bool(model.classes))
    typed, y = rows.table.iloc[some][names], rows.y[some]
    order = np.random.default_rng(seed).permutation(len(y))
    copies = [typed, *(typed.assign(**{n: typed[n].array[order]}) for n in measured)]
    losses = []
    for estimates in np.split(model.estimates(pd.concat(copies, ignore_index=True)), len(copies)):
        decided = model.decision.decide(estimates) if model.classes else None
        answers = Answers(y, estimates, model.positive, decided)
        losses.append(metric.loss(float(metric.scores(answers, weights[None])[0])))
    added = {
        n: float(np.nan_to_num(x - losses[0])) for n, x in zip(measured, losses[1:], strict=True)
    }
    return dict(sorted(added.items(), key=lambda item: -item[1]))
