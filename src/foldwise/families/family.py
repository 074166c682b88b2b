"""A family of models, and the candidate that it becomes on one table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from sklearn.base import clone

from foldwise.families.grid import ONE_FIT, Grid
from foldwise.families.learner import Learner, Shape
from foldwise.runtime.features import Encoder


@dataclass(frozen=True)
class Family:
    """`build` sizes a learner to a table, and `share` is the part of the work that it may use.

    `complexity` orders families for `--simple`. One with `after` is tried only if that family
    earns a place in the blend. `log_target` learns the logarithm of a skewed, positive target.
    """

    name: str
    build: Callable[[Shape], Learner]
    encoder: str
    complexity: int
    share: float = 0.06
    only: Literal["classification", "regression"] | None = None
    by_default: bool = True
    after: str | None = None
    log_target: bool = False


@dataclass(frozen=True)
class Candidate:
    """A family sized to a table. It fits at most `shape.rows` rows of a fold where `sampled`."""

    name: str
    learner: Learner
    encoder: Encoder
    shape: Shape
    complexity: int
    after: str | None = None
    log_target: bool = False
    sampled: bool = False

    def seconds(self, wanted: list[int] | None = None) -> float:
        """Reference seconds for one fold, encoding included."""
        if wanted is None:
            wanted = list(range(len(self.learner.settings)))
        encoding = self.encoder.seconds(self.shape.rows, self.shape.width)
        return self.learner.work(wanted).seconds + encoding


def own_family(
    estimator: Any,
    grid: dict[str, Any] | list[dict[str, Any]] | None = None,
    name: str | None = None,
    encoder: str = "linear",
) -> Family:
    """A scikit-learn estimator of your own as a candidate, for `Problem(models=[...])`.

    It gets every training row, as the numeric matrix of the named encoder.
    """
    final = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    return Family(name or type(final).__name__, partial(_own, estimator, grid or {}), encoder, 10)


def _own(estimator: Any, grid: Any, shape: Shape) -> Grid:
    repeatable = {
        key: shape.seed
        for key, value in estimator.get_params().items()
        if key.endswith("random_state") and value is None
    } | {
        key: 1 for key, value in estimator.get_params().items() if key.endswith("n_jobs") and value
    }
    method = "predict"
    if shape.classes:
        method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
    path = next(iter(grid)).rpartition("__")[2] if isinstance(grid, dict) and grid else None
    model = clone(estimator).set_params(**repeatable)
    return Grid(model, grid, ONE_FIT, method, path=path, standardises_target=False)
