"""A chapter: its parameters, its data, its exercise and the course's values."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from foldwise.core.errors import InputError, unknown_name
from foldwise.course.data import content_hash
from foldwise.course.lesson import Check, Lesson, Parameters, Published
from foldwise.result import page_in_notebook


@dataclass(frozen=True)
class Chapter[S: Parameters]:
    """`load` gives the chapter's own table for no path, and a learner's in the same columns.

    `published` judges the chapter's own data. `published_for` judges data that cannot be
    bundled, which is known by its `content_hash`. With a `problem`, the flow ends by putting
    that question to the main job's own steps.
    """

    name: str
    title: str
    settings: type[S]
    load: Callable[[Path | None, S], pd.DataFrame]
    exercise: Callable[[Lesson, pd.DataFrame, S], None]
    published: Mapping[str, Published]
    published_for: Mapping[str, Mapping[str, Published]] = field(default_factory=dict)
    problem: Mapping[str, Any] | None = None

    def settings_from(self, parameters: Mapping[str, Any]) -> S:
        known = {name.casefold(): name for name in self.settings.model_fields}
        for name in parameters:
            if name.casefold() not in known:
                raise unknown_name(f"{self.name} parameter", name, known.values())
        return self.settings(**{known[name.casefold()]: v for name, v in parameters.items()})

    def work_through(self, data: Path | str | None = None, **parameters: Any) -> Lesson:
        """Compute the chapter here and now, with no server and no files."""
        settings = self.settings_from(parameters)
        return self.work(self.load(None if data is None else Path(data), settings), settings)

    def work(self, table: pd.DataFrame, settings: S) -> Lesson:
        own_data = _same(table, self.load(None, settings))
        published = self.published if own_data else self.published_for.get(content_hash(table), {})
        own_data, published = own_data or bool(published), {} if settings.changes() else published
        lesson = Lesson(self.name, self.title, table, settings, own_data, published)
        # On matrices this small, a second thread costs more than it gives.
        with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                self.exercise(lesson, table, settings)
            except ValueError as error:
                if published or isinstance(error, InputError):
                    raise
                raise InputError(
                    f"The {self.name} exercise cannot be done like this: {str(error).rstrip('.')}.",
                    "Change --set or --data; without them the chapter runs as the course does.",
                ) from error
        solver_trouble = (ConvergenceWarning, LinAlgWarning)
        said = [str(w.message) for w in caught if issubclass(w.category, solver_trouble)]
        lesson.notes += dict.fromkeys([*table.attrs.get("notes", []), *said])
        lesson.results = {key: value for key, value in lesson.results.items() if np.isfinite(value)}
        return lesson


def _same(table: pd.DataFrame, own: pd.DataFrame) -> bool:
    return table.shape == own.shape and content_hash(table) == content_hash(own)


@dataclass(frozen=True)
class ChapterResult:
    """What `foldwise chapter NAME --json` prints.

    `titles` gives each of the `results` in words. `checks` is empty where no values apply.
    """

    chapter: str
    run_id: str
    flow_run_id: str
    report: str
    parameters: dict[str, Any]
    results: dict[str, float]
    titles: dict[str, str]
    checks: list[Check]
    standing: str
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        return f"<ChapterResult {self.chapter}: {self.standing}>"

    def _repr_html_(self) -> str:
        return page_in_notebook(Path(self.report).read_text(encoding="utf-8"))
