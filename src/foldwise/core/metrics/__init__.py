"""The metrics, one file for each kind. Other code asks a metric, and never tests its name."""

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError, unknown_name
from foldwise.core.metrics.base import Answers, Metric, defined
from foldwise.core.metrics.confusion import ACCURACY, F1, PRECISION, RECALL
from foldwise.core.metrics.losses import (
    GAMMA,
    LOG_LOSS,
    MAE,
    MASE,
    MSE,
    POISSON,
    R2,
    RMSE,
    TWEEDIE,
    WAPE,
)
from foldwise.core.metrics.objectives import SMALLEST_PROBABILITY, Objective
from foldwise.core.metrics.ranking import AVERAGE_PRECISION, ROC_AUC

__all__ = [
    "METRICS",
    "SMALLEST_PROBABILITY",
    "Answers",
    "Metric",
    "Objective",
    "default_metric",
    "defined",
    "metric_named",
    "metrics_for",
]

# The first of each is the task's default.
FOR_CLASSES = (LOG_LOSS, ACCURACY, RECALL, PRECISION, F1, ROC_AUC, AVERAGE_PRECISION)
FOR_VALUES = (RMSE, MSE, MAE, R2)
ON_REQUEST = (POISSON, GAMMA, TWEEDIE, WAPE, MASE)
METRICS: dict[str, Metric] = {m.name: m for m in (*FOR_CLASSES, *FOR_VALUES, *ON_REQUEST)}


def metrics_for(task: str, *also: str) -> dict[str, Metric]:
    """The metrics that are always given for the task, and those named in `also`."""
    usual: tuple[Metric, ...] = FOR_VALUES if task == "regression" else FOR_CLASSES
    return {metric.name: metric for metric in usual} | {name: METRICS[name] for name in also}


def default_metric(task: str, y: Array, exposure: bool = False) -> Metric:
    """Log loss or RMSE; with an exposure, the deviance that suits the values of `y`."""
    if not exposure or task != "regression":
        return metric_named(None, task)
    return POISSON if (y % 1 == 0).all() else GAMMA if (y > 0).all() else TWEEDIE


def metric_named(name: str | None, task: str) -> Metric:
    """The named metric, or the task's default."""
    fitting = {n: m for n, m in METRICS.items() if m.for_classes == (task != "regression")}
    if name is None:
        return next(iter(fitting.values()))
    key = name.strip().casefold().replace("-", "_").replace(" ", "_")
    if key not in METRICS:
        raise unknown_name("metric", name, fitting)
    if key not in fitting:
        raise InputError(
            f"The metric '{name}' does not apply to a {task} task.",
            f"Choose from {', '.join(fitting)}, or set --task.",
        )
    return fitting[key]
