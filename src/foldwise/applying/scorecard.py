"""Scores of a model on new rows that come with their target, gathered in bounded memory."""

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.findings import Finding
from foldwise.core.metrics import Answers, metrics_for
from foldwise.core.rows import Target
from foldwise.reading import TypedTable
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.data.target import target_values

# Past this many numbers, a uniform sample of the rows is scored.
MOST_CELLS = 2_500_000


class Scorecard:
    def __init__(self, model: SupervisedModel) -> None:
        self.target = Target(
            model.target.name,
            model.task,  # type: ignore[arg-type]
            "the model's own",
            model.classes,
            model.positive,
            model.target,
        )
        self._random = np.random.default_rng(0)
        self._unknown = 0
        # A row holds its draw for the sample, the truth, the prediction, then any probabilities.
        self._kept = np.empty((0, 3 + len(model.classes)))

    @property
    def rows(self) -> int:
        return len(self._kept)

    def add(self, batch: TypedTable, added: pd.DataFrame) -> None:
        """`added` is what the model gave for `batch`."""
        if self.target.name not in batch.columns or added.empty:
            return
        y = target_values(batch, self.target)
        known = ~np.isnan(y)
        if self.target.classes:
            self._unknown += int((y == -1).sum())
            known &= y != -1
        rows = np.column_stack([self._random.random(len(y)), y, self._as_numbers(added)])
        self._kept = np.concatenate([self._kept, rows[known]])
        if self._kept.size > MOST_CELLS:
            most = MOST_CELLS // rows.shape[1]
            self._kept = self._kept[np.argpartition(self._kept[:, 0], most)[:most]]

    def _as_numbers(self, added: pd.DataFrame) -> Array:
        classes = self.target.classes
        if not classes:
            return np.asarray(added["prediction"])
        codes, labels = pd.factorize(added["prediction"])
        named = np.array([classes.index(str(label)) for label in labels])[codes]
        return np.column_stack([named, added[[f"probability_{label}" for label in classes]]])

    def scores(self) -> dict[str, float | None]:
        if not self.rows:
            return {}
        y, predicted, probabilities = self._kept[:, 1], self._kept[:, 2], self._kept[:, 3:]
        if self.target.classes:
            named = predicted.astype(int)
            answers = Answers(y.astype(int), probabilities, self.target.positive, named)
        else:
            answers = Answers(y, predicted)
        return {
            name: metric.score(answers) for name, metric in metrics_for(self.target.task).items()
        }

    def findings(self) -> list[Finding]:
        if not self._unknown:
            return []
        message = (
            f"{self._unknown:,} rows have a '{self.target.name}' that is none of the model's "
            "classes. They are predicted, but left out of the scores."
        )
        return [Finding("unknown_label", "warning", message, [self.target.name])]
