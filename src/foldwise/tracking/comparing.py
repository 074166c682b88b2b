"""Compare two runs on their out-of-fold predictions, which spends no hold-out."""

import io
from dataclasses import dataclass, replace
from typing import Any

from foldwise.core.errors import InputError, listed
from foldwise.core.metrics import METRICS
from foldwise.steps.evaluation.intervals import Resampler
from foldwise.tracking.changes import changed_options, changed_software
from foldwise.tracking.experiments import experiment_ids
from foldwise.tracking.listing import modelling_runs
from foldwise.tracking.out_of_fold import OutOfFold, in_classes, shared_rows
from foldwise.tracking.provenance import OUT_OF_FOLD_FILE, run_file
from foldwise.tracking.store import Store, open_store, require_store
from foldwise.tracking.workspace import Workspace

FEWEST_SHARED_ROWS = 10


@dataclass(frozen=True)
class RunComparison:
    """A positive `gain` favours the second run. `better` is a run's id, where the 95% interval
    of the gain leaves out zero. `caveat` says why there is no gain, or why it names no winner.
    """

    first: str
    second: str
    changed: dict[str, dict[str, str | None]]
    metric: str
    rows: int = 0
    first_score: float | None = None
    second_score: float | None = None
    gain: float | None = None
    gain_low: float | None = None
    gain_high: float | None = None
    better: str | None = None
    caveat: str | None = None


def compare_runs(workspace: Workspace, first: str, second: str) -> RunComparison:
    """Each run is given by its id, or the start of it. The metric is the second run's."""
    require_store(workspace)
    with open_store(workspace) as store:
        old, new = _named(store, first), _named(store, second)
    changed = changed_options(old, new) | changed_software(old, new)
    found = RunComparison(old.info.run_id, new.info.run_id, changed, new.data.params["metric"])
    if "target" in changed:
        return replace(found, caveat="They predict different targets.")
    stored = []
    for run_id in (found.first, found.second):
        if (content := run_file(workspace, run_id, OUT_OF_FOLD_FILE)) is None:
            why = "it was pruned, or an earlier release logged it"
            return replace(found, caveat=f"Run {run_id[:8]} has no out-of-fold predictions: {why}.")
        stored.append(OutOfFold.load(io.BytesIO(content)))
    return _with_gain(found, *stored)


def _named(store: Store, start: str) -> Any:
    experiments = list(experiment_ids(store).values())
    is_id = start.isascii() and start.replace("-", "").isalnum()
    matching = modelling_runs(store, experiments, start.lower()) if is_id else []
    if not matching:
        raise InputError(f"There is no run '{start}'.", "'foldwise runs' lists the runs' ids.")
    if len(matching) > 1:
        raise InputError(
            f"The ids of {len(matching)} runs start with '{start}'.",
            f"Give more of one: {listed((run.info.run_id[:8] for run in matching), 8)}.",
        )
    if "verdict" not in matching[0].data.tags:
        raise InputError(
            f"Run {start} has no model to compare: it is {matching[0].info.status.lower()}.",
            "Choose runs that 'foldwise runs' lists with a verdict.",
        )
    return matching[0]


def _with_gain(found: RunComparison, first: OutOfFold, second: OutOfFold) -> RunComparison:
    if bool(first.classes) != bool(second.classes):
        return replace(found, caveat="One predicts classes, and the other a number.")
    in_first, in_second = shared_rows(first, second)
    found = replace(found, rows=len(in_first))
    if found.rows < FEWEST_SHARED_ROWS:
        return replace(found, caveat=f"They share only {found.rows} training rows.")
    classes = list(dict.fromkeys([*second.classes, *first.classes]))
    new = in_classes(second.answers.take(in_second), second.classes, classes)
    old = in_classes(first.answers.take(in_first), first.classes, classes)
    # The truth, the weights and the positive class are the second run's for both.
    old = replace(new, predicted=old.predicted, decided=old.decided)
    metric = METRICS[found.metric]
    gain = Resampler(second.blocks[in_second], 0, second.ordered).gain(metric, new, old)
    found = replace(
        found,
        first_score=metric.score(old),
        second_score=metric.score(new),
        gain=gain.value,
        gain_low=gain.low,
        gain_high=gain.high,
    )
    if "split" in found.changed:
        return replace(found, caveat="Their splits differ, so one had the easier task.")
    if found.changed and set(found.changed) <= {"seed", "folds"}:
        return replace(found, caveat="Only the seed or the folds differ, so the gain is chance.")
    if gain.low is None or gain.high is None:
        return replace(found, caveat=f"The {metric.title} cannot be judged on these rows.")
    better = found.second if gain.low > 1e-12 else found.first if gain.high < -1e-12 else None
    return replace(found, better=better)
