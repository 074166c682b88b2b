"""Step 6: the winner as one model that takes raw rows."""

from collections.abc import Iterator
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
from foldwise.steps.selection.leaderboard import Leaderboard, Tuned
from foldwise.steps.selection.ranking import Selection
from foldwise.steps.training.decisions import choose_decision

MOST_SEEDS = 3
# A network gets its weight's share of these.
NETWORKS_A_BLEND = 16
# In reference seconds: what a family's seeds may take together to fit and to predict a row, and
# the longest fit that is worth the wait where its fold models could serve.
SECONDS_FOR_SEEDS, SECONDS_A_ROW, LONGEST_FIT = 2.5, 4e-5, 12.0
# For all the fits together.
SHARE_OF_A_BUDGET = 0.08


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
        columns=[training.columns[name] for name in _read_columns(training)],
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
        pd.concat([side.table[_read_columns(training)] for side in (training.rows, held)]),
        np.concatenate([training.rows.y, held.y]),
        np.concatenate([training.rows.units, held.units]),
        np.concatenate([training.rows.weight, held.weight]),
    )
    training = replace(training, rows=everything, folds=[])
    blend = _fitted_blend(training, selection, keeps_bags=False)
    return replace(model, blend=blend, reference=_reference(training))


def fit_leading_family(training: Training, leaderboard: Leaderboard) -> Blend:
    """The winner's weightiest family at its setting, fitted once on all the rows of `training`."""
    member = _fitted(training, leaderboard.leading, training.options.folds)
    return Blend([member], exposure=training.options.exposure)


def _read_columns(training: Training) -> list[str]:
    return [*training.features, *filter(None, [training.options.exposure])]


def _reference(training: Training) -> dict[str, Any]:
    columns = {name: training.columns[name] for name in _read_columns(training)}
    groups = training.rows.units if training.splitter.split.kind == "group" else None
    return describe_reference(training.rows.table[list(columns)], columns, groups=groups)


def _fitted_blend(training: Training, selection: Selection, keeps_bags: bool) -> Blend:
    members = []
    with local_workers(training) as workers:
        first = training.options.folds
        plans = [
            (result, bag, [workers.submit(_fitted, result.tuned, first + n) for n in range(seeds)])
            for result, bag, seeds in _plans(selection, training.options.budget, keeps_bags)
        ]
        for result, bag, jobs in plans:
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
        training.options.exposure,
    )


def _plans(
    selection: Selection, budget: float | None, keeps_bags: bool
) -> Iterator[tuple[FamilyResult, list[Member], int]]:
    """Each family, the fold models to ship of it, and how many seeds to fit on all the rows.

    A fit on all rows knows a quarter more than a fold model, and predicts in a fifth of the bag's
    time. Networks differ so much by seed that a costly one keeps its bag as well. Under a budget
    the weightiest families are fitted first, and the rest ship their bags.
    """
    left = np.inf if budget is None else SHARE_OF_A_BUDGET * budget
    weights = selection.leaderboard.weights
    for result in sorted(selection.chosen, key=lambda each: -weights[each.candidate.name]):
        learner, bag = result.candidate.learner, result.members if keeps_bags else []
        seconds = 1.25 * result.candidate.seconds([result.setting])
        if bag and seconds > min(left, LONGEST_FIT):
            yield result, bag, 0
            continue
        wanted = _seeds_wanted(result, weights[result.candidate.name])
        allowed = SECONDS_FOR_SEEDS if budget is None else left / 4
        seeds = int(np.clip(allowed / seconds, 1, wanted))
        left -= seeds * seconds
        is_short = learner.gains_from_seeds and seeds < min(wanted, MOST_SEEDS)
        yield result, bag if is_short else [], seeds


def _seeds_wanted(result: FamilyResult, weight: float) -> int:
    learner = result.candidate.learner
    if learner.gains_from_seeds:
        return int(np.clip(NETWORKS_A_BLEND * weight, 2, 2 * MOST_SEEDS))
    a_row = sum(member.predictor.work().seconds for member in result.members[:1])
    return int(np.clip(SECONDS_A_ROW / (a_row + 1e-9), 1, MOST_SEEDS)) if learner.bags else 1


def _fitted(training: Training, tuned: Tuned, replicate: int) -> Member:
    candidate = tuned.candidate
    rows = rows_to_fit(training, candidate, np.arange(len(training.rows)))
    with one_thread():
        fit = fit_rows(training, candidate, rows, [tuned.setting], replicate=replicate)
        estimator = fit.model_at(candidate, 0)
    return Member(candidate.name, 1.0, fit.encoder, estimator, fit.coding, tuned.scaling)
