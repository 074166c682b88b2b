"""Scores of a model on new rows that come with their target, gathered in bounded memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd

from foldwise.applying.decay import decay_findings
from foldwise.core.arrays import Array
from foldwise.core.findings import Finding
from foldwise.core.metrics import METRICS, Answers, metrics_for
from foldwise.core.rows import Target, Task
from foldwise.runtime.model import SupervisedModel

if TYPE_CHECKING:
    from foldwise.applying.trained_rows import TrainedRows

# Past this many numbers, a uniform sample of the rows is scored.
MOST_CELLS = 4_000_000


@dataclass(frozen=True)
class Scored:
    """`scores` are by metric name, on `rows` rows. `trained_rows` more were left out of them."""

    scores: dict[str, float | None] = field(default_factory=dict)
    rows: int = 0
    trained_rows: int = 0
    findings: list[Finding] = field(default_factory=list)


def target_of(model: SupervisedModel) -> Target:
    spec, task = model.target, cast(Task, model.task)
    return Target(spec.name, task, "the model's own", model.classes, model.positive, spec)


def as_numbers(added: pd.DataFrame, target: Target) -> pd.DataFrame:
    """What a model gave, with its classes by position: `prediction`, then `p0`, `p1`..."""
    if not target.classes:
        return added[["prediction"]].astype(float)
    codes, labels = pd.factorize(added["prediction"])
    named = np.array([target.classes.index(str(label)) for label in labels], dtype=np.int32)[codes]
    shares = {f"p{at}": added[f"probability_{label}"] for at, label in enumerate(target.classes)}
    return pd.DataFrame({"prediction": named, **shares}, added.index)


class Scorecard:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._labelled = self._unknown = 0
        self._kept: pd.DataFrame | None = None

    @property
    def is_empty(self) -> bool:
        return self._kept is None or self._kept.empty

    def add(self, y: Array, predictions: pd.DataFrame) -> None:
        """`y` is as `target_values` gives it. `predictions` are those of `as_numbers`, indexed by
        row number, with any `weight` and the marks of `TrainedRows`.
        """
        is_unknown = (y == -1) & bool(self._target.classes)
        usable = ~np.isnan(y) & ~is_unknown & predictions["prediction"].notna().to_numpy()
        self._unknown += int(is_unknown.sum())
        self._labelled += int(usable.sum())
        self._keep(predictions.assign(y=y)[usable])

    def merge(self, later: Self) -> None:
        self._unknown += later._unknown
        self._labelled += later._labelled
        if later._kept is not None:
            self._keep(later._kept)

    def _keep(self, rows: pd.DataFrame) -> None:
        kept = pd.concat([self._kept, rows])
        if kept.size > MOST_CELLS:
            # Drawn by row number, so that the sample does not depend on the batches.
            draws, most = pd.util.hash_array(kept.index.to_numpy()), MOST_CELLS // kept.shape[1]
            kept = kept.iloc[np.sort(np.argpartition(draws, most)[:most])]
        self._kept = kept

    def scored(
        self,
        metric: str,
        holdout: Mapping[str, Mapping[str, Any]],
        trained: TrainedRows | None,
        where: str = "",
    ) -> Scored:
        """The scores, without the rows that were `trained` on, against those of the `holdout`."""
        target, findings = self._target, []
        if self._unknown:
            message = (
                f"{self._unknown:,} rows have a '{target.name}' that is none of the model's "
                "classes. They are left out of the scores."
            )
            findings.append(Finding("unknown_label", "warning", message, [target.name]))
        if self._kept is None or self.is_empty:
            return Scored(findings=findings)
        kept, left_out = self._kept, 0
        y = kept["y"].to_numpy(dtype=np.intp if target.classes else float)
        if trained and "seen" in kept:
            was_trained = trained.among(kept, y, target)
            left_out = round(float(was_trained.mean()) * self._labelled)
            kept, y = kept[~was_trained], y[~was_trained]
        if left_out:
            message = (
                f"The model was trained on {left_out:,} of the {self._labelled:,} rows with a "
                f"target{where}. They would flatter it, so they are left out of the scores."
            )
            findings.append(Finding("trained_rows", "note", message))
        if kept.empty:
            return Scored({}, 0, left_out, findings)
        answers = self._answers(kept, y)
        scores = {name: each.score(answers) for name, each in metrics_for(target.task).items()}
        held_out = trained.held_out if trained else 0
        findings += decay_findings(METRICS[metric], answers, holdout, held_out, where)
        return Scored(scores, len(kept), left_out, findings)

    def _answers(self, kept: pd.DataFrame, y: Array) -> Answers:
        target, predicted = self._target, kept["prediction"].to_numpy()
        weight = kept["weight"].fillna(1).clip(lower=0).to_numpy() if "weight" in kept else None
        if not target.classes:
            return Answers(y, predicted, weight=weight)
        shares = kept[[f"p{at}" for at in range(len(target.classes))]].to_numpy()
        return Answers(y, shares, target.positive, predicted.astype(np.intp), weight)
