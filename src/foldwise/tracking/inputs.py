"""Tell whether a run would only repeat the last one: same data, same problem, same software."""

from dataclasses import dataclass

from foldwise.core.software import fingerprint_with_software
from foldwise.steps.data.dataset import Dataset
from foldwise.tracking.experiments import experiment_named
from foldwise.tracking.runs import Run
from foldwise.tracking.store import has_store, open_store
from foldwise.tracking.workspace import Workspace

INPUTS_TAG = "foldwise.inputs"


@dataclass(frozen=True)
class EarlierRun:
    id: str
    verdict: str


def note_inputs(run: Run, dataset: Dataset, verdict: str, settled: bool = True) -> None:
    """A run that left the champion's place unsettled is no reason to skip the next."""
    run.log(tags={INPUTS_TAG: _inputs(dataset) if settled else "unsettled", "verdict": verdict})


def repeated_run(workspace: Workspace, dataset: Dataset) -> EarlierRun | None:
    """The last finished run under the problem's name, if it had these very inputs."""
    if not has_store(workspace):
        return None
    with open_store(workspace) as store:
        experiment = experiment_named(store, dataset.problem.model_name)
        if experiment is None:
            return None
        finished = f"attributes.status = 'FINISHED' AND tags.`{INPUTS_TAG}` LIKE '%'"
        for run in store.client.search_runs([experiment.experiment_id], finished, max_results=1):
            if run.data.tags[INPUTS_TAG] == _inputs(dataset):
                return EarlierRun(run.info.run_id, run.data.tags["verdict"])
    return None


def _inputs(dataset: Dataset) -> str:
    options = dataset.problem.settings()
    # The content counts, not where it lies.
    options |= {"data": dataset.fingerprint, "test": dataset.holdout_fingerprint}
    # The reason for a split is worded otherwise once a champion has kept it.
    split = dataset.training.splitter.split
    options["split"] = [split.kind, split.by]
    if dataset.problem.suite:
        options["suite"] = dataset.problem.suite.read_bytes().hex()
    return fingerprint_with_software(options)
