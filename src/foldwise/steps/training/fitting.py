"""Step 6: the winner as one model that takes raw rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.findings import Finding
from foldwise.core.rows import Rows
from foldwise.core.training import Training
from foldwise.runtime.blend import Blend, Member
from foldwise.runtime.features import Encoder
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.preprocessing.reference import describe_reference
from foldwise.steps.selection.family_result import FamilyResult
from foldwise.steps.selection.folds import fit_rows, rows_to_fit
from foldwise.steps.selection.jobs import local_workers, one_thread
from foldwise.steps.selection.ranking import Selection
from foldwise.steps.training.decisions import choose_decision

MOST_COPIES = 3
# In reference seconds, as in families/choice.py.
WORK_FOR_COPIES = 5.0


@dataclass(frozen=True)
class Trained:
    model: SupervisedModel
    findings: list[Finding]


def train_winner(
    training: Training, selection: Selection, suite: dict[str, Any], layout: dict[str, Any]
) -> Trained:
    """Fit the winner's families on all training rows; where that is costly, keep fold models."""
    blend = _fitted_blend(training, selection, keeps_bags=True)
    with one_thread():
        decision, findings = choose_decision(training, selection.leaderboard, blend)
    target = training.target
    model = SupervisedModel(
        columns=[training.columns[name] for name in training.features],
        layout=layout,
        suite=suite,
        reference=_reference(training),
        target=target.spec,
        task=target.task,
        metric=training.metric.name,
        classes=target.classes,
        positive=target.positive,
        blend=blend,
        decision=decision,
    )
    return Trained(model, findings)


def refit_on_all_rows(
    model: SupervisedModel, dataset: Dataset, selection: Selection
) -> SupervisedModel:
    """The evaluated model's recipe (settings, weights and decision), on the hold-out too."""
    training, held = dataset.training, dataset.holdout
    everything = Rows(
        pd.concat([side.table[training.features] for side in (training.rows, held)]),
        np.concatenate([training.rows.y, held.y]),
        np.concatenate([training.rows.units, held.units]),
        np.concatenate([training.rows.weight, held.weight]),
    )
    training = replace(training, rows=everything, folds=[])
    blend = _fitted_blend(training, selection, keeps_bags=False)
    return replace(model, blend=blend, reference=_reference(training))


def _reference(training: Training) -> dict[str, Any]:
    features = {name: training.columns[name] for name in training.features}
    return describe_reference(training.rows.table[training.features], features)


def _fitted_blend(training: Training, selection: Selection, keeps_bags: bool) -> Blend:
    members = []
    copies = _affordable_copies(training, selection)
    with local_workers(training) as workers:
        plans = []
        for result in selection.chosen:
            bag = result.members if keeps_bags and copies < 2 else []
            count = max(copies, 0 if bag else 1) if result.candidate.learner.bags else 1
            first = training.options.folds
            plans.append((bag, [workers.submit(_fitted, result, first + n) for n in range(count)]))
        for result, (bag, jobs) in zip(selection.chosen, plans, strict=True):
            weight = selection.leaderboard.weights[result.candidate.name]
            parts = [part for part in (bag, [job.result() for job in jobs]) if part]
            members += [
                replace(member, weight=weight / len(parts) / len(part))
                for part in parts
                for member in part
            ]
    # Families fit equal encoders on a fold; one of them serves all.
    shared: dict[str, Encoder] = {}
    return Blend(
        [
            replace(m, encoder=shared.setdefault(m.encoder.fingerprint(), m.encoder))
            for m in members
        ],
        selection.pooling,
    )


def _affordable_copies(training: Training, selection: Selection) -> int:
    """How many seeds of each bagging family to fit on all the rows.

    A fold model lacks a fifth of the rows, which matters most where rows are few and fits cheap.
    """
    if training.options.budget or training.splitter.ordered:
        return 0
    bagging = [result for result in selection.chosen if result.candidate.learner.bags]
    seconds = sum(1.25 * result.candidate.seconds([result.setting]) for result in bagging)
    return min(MOST_COPIES, int(WORK_FOR_COPIES / max(seconds, 1e-9)))


def _fitted(training: Training, result: FamilyResult, replicate: int) -> Member:
    candidate = result.candidate
    rows = rows_to_fit(training, candidate, np.arange(len(training.rows)))
    with one_thread():
        fit = fit_rows(training, candidate, rows, [result.setting], replicate=replicate)
        estimator = fit.model_at(candidate, 0)
    return Member(candidate.name, 1.0, fit.encoder, estimator, fit.coding, result.scaling)
