"""Step 6: the winner as one model that takes raw rows."""

from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np
import pandas as pd

from foldwise.dataset import Dataset, Rows, Training
from foldwise.decisions import choose_decision
from foldwise.drift import describe_reference
from foldwise.findings import Finding
from foldwise.runtime.blend import Blend, Member
from foldwise.runtime.features import Encoder
from foldwise.runtime.model import SupervisedModel
from foldwise.selection.family_result import FamilyResult
from foldwise.selection.folds import fit_rows, rows_to_fit
from foldwise.selection.jobs import local_workers, one_thread
from foldwise.selection.ranking import Selection


@dataclass(frozen=True)
class Trained:
    model: SupervisedModel
    findings: list[Finding]


def train_winner(
    training: Training, selection: Selection, suite: dict[str, Any], layout: dict[str, Any]
) -> Trained:
    """Bags keep their fold models; other families are fitted once on all the training rows."""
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
    )
    training = replace(training, rows=everything, folds=[])
    blend = _fitted_blend(training, selection, keeps_bags=False)
    return replace(model, blend=blend, reference=_reference(training))


def _reference(training: Training) -> dict[str, Any]:
    features = {name: training.columns[name] for name in training.features}
    return describe_reference(training.rows.table[training.features], features)


def _fitted_blend(training: Training, selection: Selection, keeps_bags: bool) -> Blend:
    members = []
    with local_workers(training) as workers:
        jobs = [
            None if keeps_bags and result.members else workers.submit(_fitted_once, result)
            for result in selection.chosen
        ]
        for result, job in zip(selection.chosen, jobs, strict=True):
            weight = selection.leaderboard.weights[result.candidate.name]
            parts = [job.result()] if job else result.members
            members += [replace(part, weight=weight * part.weight) for part in parts]
    # Families fit equal encoders on a fold; one of them serves all.
    shared: dict[str, Encoder] = {}
    return Blend(
        [replace(m, encoder=shared.setdefault(_identity(m.encoder), m.encoder)) for m in members]
    )


def _identity(encoder: Encoder) -> str:
    summaries = [code.summaries for code in encoder.codes_]
    learned = [encoder.centres_, encoder.scales_, encoder.medians_, encoder.heights_, *summaries]
    return str(joblib.hash([encoder.view, encoder.joined_names_, encoder.knots_, learned]))


def _fitted_once(training: Training, result: FamilyResult) -> Member:
    candidate = result.candidate
    rows = rows_to_fit(training, candidate, np.arange(len(training.rows)))
    with one_thread():
        fit = fit_rows(training, candidate, rows, [result.setting])
        estimator = fit.estimator(candidate, 0)
    return Member(candidate.name, 1.0, fit.encoder, estimator, fit.reading, result.scaling)
