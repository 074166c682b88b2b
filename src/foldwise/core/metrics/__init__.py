"""The metrics, one file for each kind. Other code asks a metric, and never tests its name."""

from foldwise.core.errors import InputError, unknown_name
from foldwise.core.metrics.base import Answers, Metric, defined
from foldwise.core.metrics.confusion import ACCURACY, F1, PRECISION, RECALL
from foldwise.core.metrics.losses import LOG_LOSS, MAE, MSE, R2, RMSE
from foldwise.core.metrics.objectives import SMALLEST_PROBABILITY, Objective
from foldwise.core.metrics.ranking import AVERAGE_PRECISION, ROC_AUC

__all__ = [
    "METRICS",
    "SMALLEST_PROBABILITY",
    "Answers",
    "Metric",
    "Objective",
    "defined",
    "metric_named",
    "metrics_for",
]

# The first of each is the task's default.
FOR_CLASSES = (LOG_LOSS, ACCURACY, RECALL, PRECISION, F1, ROC_AUC, AVERAGE_PRECISION)
FOR_VALUES = (RMSE, MSE, MAE, R2)
METRICS: dict[str, Metric] = {metric.name: metric for metric in (*FOR_CLASSES, *FOR_VALUES)}


def metrics_for(task: str) -> dict[str, Metric]:
    return {n: m for n, m in METRICS.items() if m.for_classes == (task != "regression")}


def metric_named(name: str | None, task: str) -> Metric:
    """The named metric, or the task's default."""
    fitting = metrics_for(task)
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
