"""One pass of a model over batches of new rows: on this machine, or over one part on a worker."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from foldwise.applying.monitor import Monitor
from foldwise.applying.outcome_keys import OutcomeKeys
from foldwise.applying.reasons import Explainer
from foldwise.applying.scorecard import Scorecard, as_numbers, target_of
from foldwise.core.arrays import Array
from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.core.rows import Target
from foldwise.reading import TypedTable
from foldwise.reading.outputs.output import Output
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.model import Model, SupervisedModel
from foldwise.steps.data.target import target_values
from foldwise.steps.preprocessing.validation import NewRowSuite
from foldwise.tracking.predictions import prediction_writer
from foldwise.tracking.provenance import Provenance

if TYPE_CHECKING:
    from foldwise.applying.trained_rows import TrainedRows


@dataclass(frozen=True)
class Plan:
    """What a pass needs. It can be pickled, and holds nothing of any one batch."""

    model: Model
    provenance: Provenance | None
    suite: NewRowSuite
    keys: OutcomeKeys | None = None
    reasons: int = 0
    top: int | None = None

    @cached_property
    def target(self) -> Target | None:
        return target_of(self.model) if isinstance(self.model, SupervisedModel) else None

    @cached_property
    def weight(self) -> str | None:
        return self.provenance.problem.get("weight") if self.provenance else None

    @cached_property
    def optional(self) -> list[ColumnSpec]:
        """The columns that are read if the rows have them."""
        specs = [ColumnSpec(self.weight, "number")] if self.weight else []
        specs += [*self.suite.columns, *([self.target.spec] if self.target else [])]
        needed = {spec.name for spec in self.model.columns}
        return list({spec.name: spec for spec in specs if spec.name not in needed}.values())

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.model)

    @cached_property
    def trained(self) -> TrainedRows | None:
        """Loaded on first use, as most new rows come without a target."""
        from foldwise.applying.trained_rows import TrainedRows

        if self.provenance is None or (exposure := self.provenance.exposure()) is None:
            return None
        return TrainedRows(exposure, self.provenance.refitted)

    def load(self) -> None:
        """Do now what is left to first use, as a worker has no workspace."""
        _ = self.trained, self.explainer if self.reasons else None


@dataclass(frozen=True)
class OutputRows:
    """Some rows of the output: as they were written, as typed, and what the model adds."""

    written: pd.DataFrame
    typed: pd.DataFrame
    added: pd.DataFrame
    verbatim: int

    def highest(self, count: int, model: Model, later: Self | None = None) -> Self:
        """The `count` highest of these and the later rows. Equal rows stay in their order."""
        both = [self, later] if later else [self]
        frames = {
            name: pd.concat([getattr(each, name) for each in both])
            for name in ("written", "typed", "added")
        }
        order = np.argsort(-_rank_of(frames["added"], model), kind="stable")[:count]
        return replace(self, **{name: frame.iloc[order] for name, frame in frames.items()})


def _rank_of(added: pd.DataFrame, model: Any) -> Array:
    """The value, the positive class's probability, or with more classes the highest one."""
    if not model.classes:
        return np.asarray(added["prediction"], dtype=float)
    classes = model.classes if model.positive is None else [model.classes[model.positive]]
    return np.asarray(added[[f"probability_{label}" for label in classes]].to_numpy().max(axis=1))


@dataclass
class Tally:
    """What a pass has seen. `highest` holds the rows that are so far within --top."""

    monitor: Monitor
    scorecard: Scorecard | None
    rows_written: int = 0
    highest: OutputRows | None = None
    renamed: dict[str, str] = field(default_factory=dict)
    reading_findings: list[Finding] = field(default_factory=list)
    has_keys: bool = False

    def merge(self, later: Self, plan: Plan) -> None:
        """Reading findings are left to the caller, who knows which part each is from."""
        self.monitor.merge(later.monitor)
        if self.scorecard and later.scorecard:
            self.scorecard.merge(later.scorecard)
        if plan.top and self.highest:
            self.highest = self.highest.highest(plan.top, plan.model, later.highest)
        self.rows_written += later.rows_written

    def write(self, output: OutputRows, plan: Plan, write: Output) -> None:
        added = output.added
        if plan.reasons:
            added = pd.concat([added, plan.explainer.reasons(output.typed, plan.reasons)], axis=1)
        self.renamed = names_that_give_way(output.written, added)
        rows = pd.concat([output.written.rename(columns=self.renamed), added], axis=1)
        write(rows, verbatim=output.verbatim)
        self.rows_written += len(rows)

    def renaming_findings(self) -> list[Finding]:
        if not self.renamed:
            return []
        message = (
            "The input has columns named like the model's own. They are written as "
            f"{listed(self.renamed.values())}."
        )
        return [Finding("renamed_input", "note", message, list(self.renamed))]


def predict_batches(
    plan: Plan, batches: Iterable[TypedTable], write: Output | None, kept: Path | None = None
) -> Tally:
    """Predict and write each batch; under --top, hold the highest rows and write nothing.

    Where the rows have the model's id, their predictions also go to the file `kept`.
    """
    model, target = plan.model, plan.target
    tally = Tally(Monitor(model, plan.suite), Scorecard(target) if target else None)
    with ExitStack() as stack:
        keep = None
        if kept and plan.keys:
            keep = stack.enter_context(prediction_writer(kept, plan.keys.facts))
        for batch in batches:
            added = model.predict_typed(batch.typed)
            output = OutputRows(batch.as_written(), batch.typed, added, batch.verbatim)
            if plan.top:
                earlier, later = (tally.highest, output) if tally.highest else (output, None)
                tally.highest = earlier.highest(plan.top, model, later)
            elif write:
                tally.write(output, plan, write)
            tally.monitor.add(batch.typed, batch.raw)
            tally.reading_findings = batch.findings
            keys = plan.keys.of(batch.raw) if keep and plan.keys else None
            tally.has_keys = keys is not None
            if target is None or not (tally.has_keys or target.name in batch.columns):
                continue
            predictions = _to_score(plan, batch, as_numbers(added, target))
            if tally.scorecard and target.name in batch.columns:
                tally.scorecard.add(target_values(batch, target), predictions)
            if keep and keys is not None:
                keep(pd.concat([keys, predictions], axis=1).dropna(subset="id"))
    return tally


def _to_score(plan: Plan, batch: TypedTable, predictions: pd.DataFrame) -> pd.DataFrame:
    if plan.weight in batch.columns:
        predictions["weight"] = batch.typed[plan.weight]
    return predictions.assign(**plan.trained.marks(batch)) if plan.trained else predictions


def names_that_give_way(raw: pd.DataFrame, added: pd.DataFrame) -> dict[str, str]:
    """New names for the input's columns that are called like the model's, so that none is lost."""
    taken, renamed = {*raw.columns, *added.columns}, {}
    for name in added.columns.intersection(raw.columns):
        renamed[name] = f"{name}_input"
        while renamed[name] in taken:
            renamed[name] += "_input"
        taken.add(renamed[name])
    return renamed
