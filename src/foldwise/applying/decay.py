"""Whether a model does clearly worse on new rows than it did on its hold-out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from foldwise.core.findings import Finding
from foldwise.core.metrics import Answers, Metric
from foldwise.core.metrics.losses import MAE
from foldwise.core.metrics.ranking import ROC_AUC
from foldwise.core.wording import number

FEWEST_ROWS = 20
# In standard errors of the difference. With two metrics, about 1 false alarm in 100 at most.
CLEAR = 2.6
# A smaller fall does not matter: a share of a loss, or a step of a score that ends at 1.
SMALLEST_RISE_OF_LOSS, SMALLEST_FALL_OF_SCORE = 0.1, 0.02
RESAMPLES, MOST_RESAMPLED_ROWS = 100, 10_000


def decay_findings(
    metric: Metric,
    answers: Answers,
    holdout: Mapping[str, Mapping[str, Any]],
    held_out: int,
    where: str = "",
) -> list[Finding]:
    """`holdout` has each metric's value, low and high, on `held_out` rows (0 if not known).

    Beside the model's own metric, one is tested that a few extreme rows cannot blur.
    """
    if len(answers.y) < FEWEST_ROWS:
        return []
    tested = {each.name: each for each in (metric, ROC_AUC if metric.for_classes else MAE)}
    falls = [
        f"{each.title} is {number(each.score(answers))}, against {number(holdout[name]['value'])}"
        for name, each in tested.items()
        if name in holdout and _has_fallen(each, answers, holdout[name], held_out)
    ]
    if not falls:
        return []
    message = (
        f"The model does clearly worse on {len(answers.y):,} new rows{where} than on its hold-out: "
        f"{'; '.join(falls)}. Check the labels and the columns; if they are right, retrain on "
        "newer rows."
    )
    return [Finding("decay", "warning", message)]


def _has_fallen(metric: Metric, answers: Answers, then: Mapping[str, Any], held_out: int) -> bool:
    now, before = metric.score(answers), then["value"]
    if now is None or before is None:
        return False
    fall = metric.loss(now) - metric.loss(before)
    smallest = (
        SMALLEST_FALL_OF_SCORE if metric.greater_is_better else SMALLEST_RISE_OF_LOSS * before
    )
    if fall <= smallest:
        return False
    worst = then["low" if metric.greater_is_better else "high"]
    error_then = 0.0 if worst is None else abs(worst - before) / 1.96
    error_now, rows = _standard_error(metric, answers), len(answers.y)
    error = np.hypot(error_then, error_now)
    if held_out:
        # A lucky hold-out lacks the rare large errors, so its own interval is too narrow as well.
        pooled = np.hypot(held_out * error_then, rows * error_now) / np.sqrt(held_out * rows)
        error = max(error, pooled)
    return bool(fall > CLEAR * error)


def _standard_error(metric: Metric, answers: Answers) -> float:
    """By the Poisson bootstrap, on part of the rows where there are many."""
    random, rows = np.random.default_rng(0), len(answers.y)
    part = random.permutation(rows)[:MOST_RESAMPLED_ROWS]
    scores = metric.scores(answers.take(part), random.poisson(size=(RESAMPLES, len(part))) * 1.0)
    scores = scores[np.isfinite(scores)]
    return float(scores.std() * np.sqrt(len(part) / rows)) if len(scores) else np.inf
