"""Any scikit-learn estimator and its grid, walked by the search core."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from foldwise.families.learner import Learner, Lesson, Shape, Walk
from foldwise.search.core import walk_path


@dataclass(frozen=True)
class Cost:
    """Reference seconds for a fold of n rows: `linear` n + `square` n², for all the settings."""

    linear: float = 0.0
    square: float = 0.0
    fixed: float = 0.01


class Grid(Learner):
    """With `on_signs`, a regressor learns ±1 for each class. `narrow_to` limits the settings that
    go past the first fold, where each costs a fit of its own.
    """

    def __init__(
        self,
        estimator: Any,
        grid: dict[str, Any] | list[dict[str, Any]],
        cost: Cost,
        method: str = "predict",
        *,
        path: str | None = None,
        on_signs: bool = False,
        needs_scaling: bool = False,
        narrow_to: int | None = None,
        standardises_target: bool = True,
    ) -> None:
        self.model, self.grid, self.cost = estimator, list(ParameterGrid(grid)), cost
        self.settings = [{_short(key): value for key, value in s.items()} for s in self.grid]
        self.method, self.path, self.on_signs, self.narrow_to = method, path, on_signs, narrow_to
        self.needs_scaling = needs_scaling or on_signs or method == "decision_function"
        self.standardises_target = standardises_target

    def seconds(self, shape: Shape, wanted: list[int]) -> float:
        whole = self.cost.fixed + shape.rows * (self.cost.linear + shape.rows * self.cost.square)
        return whole * (len(wanted) / len(self.grid) if self.narrow_to else 1)

    def narrowed(self, ranked: list[int], walked: list[int]) -> list[int]:
        return sorted(ranked[: self.narrow_to]) if self.narrow_to else walked

    def walk(self, lesson: Lesson, wanted: list[int]) -> Walk:
        y = lesson.targets().squeeze() if self.on_signs else lesson.y
        settings = [self.grid[position] for position in wanted]
        queries = lesson.queries or [lesson.X[:1]]
        result = walk_path(self.model, settings, lesson.X, y, queries, self.method)
        outputs = [np.atleast_3d(stack) for stack in result.predictions]
        errors = {at: describe(error) for at, error in enumerate(result.errors) if error}
        note = ""
        if len(settings) == 1 and not errors and result.routes == ["plain"]:
            rank = getattr(result.fitted(0), "rank_", lesson.X.shape[1])
            if rank < lesson.X.shape[1]:
                note = f"collinear columns: rank {rank} of {lesson.X.shape[1]}"
        return Walk(outputs, result.fitted, errors, note)

    def estimator(self, fitted: Callable[[int], Any], position: int) -> Any:
        return fitted(position)


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def _short(key: str) -> str:
    return key.rpartition("__")[2]
