"""Any scikit-learn estimator and its grid, fitted by the search core."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from foldwise.families.learner import FitInputs, FittedPath, Learner
from foldwise.runtime.costs import Work
from foldwise.search.core import walk_path

ONE_FIT = Work({"grid.fit": 1})


class Grid(Learner):
    """`work` is that of all the settings. With `on_signs`, a regressor learns ±1 for each class.
    `narrow_to` limits the settings that go past the first fold, where each costs a fit of its own.
    """

    def __init__(
        self,
        estimator: Any,
        grid: dict[str, Any] | list[dict[str, Any]],
        work: Work,
        method: str = "predict",
        *,
        path: str | None = None,
        on_signs: bool = False,
        needs_scaling: bool = False,
        narrow_to: int | None = None,
        standardises_target: bool = True,
    ) -> None:
        self.model, self.grid, self.whole = estimator, list(ParameterGrid(grid)), work
        self.settings = [{_short(key): value for key, value in s.items()} for s in self.grid]
        self.method, self.path, self.on_signs, self.narrow_to = method, path, on_signs, narrow_to
        self.needs_scaling = needs_scaling or on_signs or method == "decision_function"
        self.standardises_target = standardises_target

    def work(self, wanted: list[int]) -> Work:
        return self.whole * (len(wanted) / len(self.grid) if self.narrow_to else 1)

    def narrowed(self, ranked: list[int], positions: list[int]) -> list[int]:
        return sorted(ranked[: self.narrow_to]) if self.narrow_to else positions

    def fit_path(self, inputs: FitInputs, wanted: list[int]) -> FittedPath:
        y = inputs.targets().squeeze() if self.on_signs else inputs.y
        settings = [self.grid[position] for position in wanted]
        queries = inputs.queries or [inputs.X[:1]]
        result = walk_path(self.model, settings, inputs.X, y, queries, self.method)
        outputs = [np.atleast_3d(stack) for stack in result.predictions]
        errors = {at: describe(error) for at, error in enumerate(result.errors) if error}
        note = ""
        if len(settings) == 1 and not errors and result.routes == ["plain"]:
            rank = getattr(result.fitted(0), "rank_", inputs.X.shape[1])
            if rank < inputs.X.shape[1]:
                note = f"collinear columns: rank {rank} of {inputs.X.shape[1]}"
        return FittedPath(outputs, result.fitted, errors, note)

    def model_at(self, fitted: Callable[[int], Any], position: int) -> Any:
        return fitted(position)


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def _short(key: str) -> str:
    return key.rpartition("__")[2]
