"""Predict with every setting of an estimator on one fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from foldwise.core.arrays import Array
from foldwise.search.dispatch import fit_model, solve
from foldwise.search.fold import FoldData, row_count
from foldwise.search.path import PLAIN, Failure, Solution
from foldwise.search.settings import Estimator, Setting, configured


@dataclass(frozen=True)
class PathResult:
    """The predictions of every setting on one fold.

    `by_method[method][query]` is a stack of shape (settings, rows[, classes]).
    A setting that failed has its exception in `errors`, and NaN in stacks of floats. `classes`
    are those of the fitted rows. `routes` names the path that solved each setting, or "plain".
    """

    by_method: dict[str, list[Array]]
    classes: Array | None
    errors: list[Exception | None]
    routes: list[str]
    seconds: float
    _makers: list[Callable[[], Estimator]]

    @property
    def predictions(self) -> list[Array]:
        """A stack for each query, of the first method that was asked for."""
        return next(iter(self.by_method.values()))

    def fitted(self, position: int) -> Estimator:
        """The fitted estimator of one setting. SVMs and boosters are fitted again for this."""
        if error := self.errors[position]:
            raise error
        return self._makers[position]()


def walk_path(
    estimator: Estimator,
    settings: Sequence[Setting],
    X_fit: Any,
    y_fit: Any,
    queries: Sequence[Any],
    method: str | Sequence[str] = "predict",
) -> PathResult:
    """Fit `estimator` under each setting, sharing what work can be shared, and predict `queries`.

    It starts no threads, keeps no state, and may be called from several threads at once.
    """
    started = perf_counter()
    methods = [method] if isinstance(method, str) else list(method)
    fold = FoldData(X_fit, y_fit, [partial(queries.__getitem__, at) for at in range(len(queries))])
    errors: list[Exception | None] = [None] * len(settings)
    routes = [PLAIN] * len(settings)
    makers: list[Callable[[], Estimator]] = [
        partial(_fit_again, estimator, setting, X_fit, y_fit) for setting in settings
    ]
    stacks: dict[tuple[str, int], Array] = {}
    wanted = [(name, query) for name in methods for query in range(len(queries))]
    classes = None
    for outcome in solve(estimator, dict(enumerate(settings)), fold):
        if isinstance(outcome, Failure):
            errors[outcome.position] = outcome.error
            continue
        classes, routes[outcome.position] = outcome.classes, outcome.route
        makers[outcome.position] = outcome.fitted or makers[outcome.position]
        errors[outcome.position] = _record(outcome, wanted, stacks, len(settings))
    for name, query in wanted:
        if (name, query) not in stacks:
            stacks[name, query] = np.full((len(settings), row_count(queries[query])), np.nan)
    by_method = {name: [stacks[name, query] for query in range(len(queries))] for name in methods}
    return PathResult(by_method, classes, errors, routes, perf_counter() - started, makers)


def _record(
    solution: Solution,
    wanted: list[tuple[str, int]],
    stacks: dict[tuple[str, int], Array],
    count: int,
) -> Exception | None:
    try:
        answers = [np.asarray(solution.respond(query, method)) for method, query in wanted]
        for key, answer in zip(wanted, answers, strict=True):
            if key not in stacks:
                stacks[key] = np.zeros((count, *answer.shape), dtype=answer.dtype)
                if answer.dtype.kind == "f":
                    stacks[key].fill(np.nan)
            stacks[key] = stacks[key].astype(np.result_type(stacks[key], answer), copy=False)
            stacks[key][solution.position] = answer
    except Exception as error:  # noqa: BLE001
        return error
    return None


def _fit_again(estimator: Estimator, setting: Setting, X: Any, y: Any) -> Estimator:
    return fit_model(configured(estimator, setting), FoldData(X, y, []))
