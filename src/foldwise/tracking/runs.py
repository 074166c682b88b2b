"""One MLflow run: its start, what is logged to it, and how it ends."""

import json
import shutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from foldwise import __version__
from foldwise.core.credentials import redacted
from foldwise.core.errors import InputError
from foldwise.tracking.entries import Histories, Values, batch, texts
from foldwise.tracking.experiments import experiment_ids, writable_experiment
from foldwise.tracking.liveness import abandoned_folders, scratch_folder
from foldwise.tracking.pyfunc import COLUMN_TYPES, STORED, save_pyfunc
from foldwise.tracking.store import Store, open_store
from foldwise.tracking.workspace import Workspace, folder_bytes

if TYPE_CHECKING:
    import pandas as pd

    from foldwise.runtime.model import Model

KIND_TAG = "foldwise.kind"
CAUSE_TAG = "foldwise.cause"
PROCESS_TAG = "foldwise.process"
FLOW_RUN_TAG = "prefect.flow_run_id"
KILLED_CAUSE = "The process was killed, or could not record how the run ended."
MOST_DESCRIBED_COLUMNS = 200


@dataclass(frozen=True)
class LoggedModel:
    uri: str
    bytes: int


@dataclass(frozen=True)
class Run:
    """`dead_flow_runs` are the flow runs of the killed runs that this one found as it began."""

    store: Store = field(repr=False)
    id: str
    experiment_id: str
    flow_run_id: str
    scratch: Path
    dead_flow_runs: list[str]

    def log(
        self,
        params: Values = None,
        metrics: Values = None,
        tags: Values = None,
        histories: Histories = None,
    ) -> None:
        """Log all in one batch. None is skipped, and keys are made legal."""
        self.store.client.log_batch(self.id, **batch(params, metrics, tags, histories))

    def child(
        self,
        name: str,
        params: Values = None,
        metrics: Values = None,
        tags: Values = None,
        histories: Histories = None,
        failed: bool = False,
    ) -> str:
        """Log a finished run nested under this one, and give its id."""
        client = self.store.client
        links = {"mlflow.parentRunId": self.id, PROCESS_TAG: self.scratch.name}
        child = client.create_run(self.experiment_id, tags=texts(tags) | links, run_name=name)
        client.log_batch(child.info.run_id, **batch(params, metrics, None, histories))
        client.set_terminated(child.info.run_id, "FAILED" if failed else "FINISHED")
        return str(child.info.run_id)

    def log_text(self, text: str, file_name: str) -> None:
        with self.artifact(file_name) as path:
            path.write_text(text, encoding="utf-8")

    def log_json(self, value: Any, file_name: str) -> None:
        self.log_text(json.dumps(value, ensure_ascii=False, indent=1, default=str), file_name)

    def log_file(self, path: Path, file_name: str) -> None:
        with self.artifact(file_name) as copy:
            shutil.copyfile(path, copy)

    @contextmanager
    def artifact(self, file_name: str) -> Iterator[Path]:
        """A path to write to; the file is logged when the block ends."""
        folder = str(PurePosixPath(file_name).parent)
        with TemporaryDirectory(dir=self.scratch) as staging:
            path = Path(staging, PurePosixPath(file_name).name)
            yield path
            self.store.client.log_artifact(self.id, str(path), None if folder == "." else folder)

    def log_dataset(self, name: str, fingerprint: str, source: object, frame: pd.DataFrame) -> None:
        """Show the data in MLflow's Dataset column. MLflow's own digest would miss late rows."""
        from mlflow.entities import Dataset, DatasetInput, InputTag

        columns = [
            {"name": str(name), "type": COLUMN_TYPES.get(dtype.kind, "string"), "required": False}
            for name, dtype in list(frame.dtypes.items())[:MOST_DESCRIBED_COLUMNS]
        ]
        place = str(source) if isinstance(source, Path | str) else "<DataFrame>"
        dataset = Dataset(
            name=name,
            digest=fingerprint[:32],
            source_type="local",
            source=json.dumps({"uri": redacted(place)}),
            schema=json.dumps({"mlflow_colspec": columns}),
            profile=json.dumps({"num_rows": len(frame), "num_elements": int(frame.size)}),
        )
        context = InputTag("mlflow.data.context", "training")
        # MLflow looks for the data set and then adds it, so two runs could both add it.
        with self.store.workspace.lock("datasets"):
            self.store.client.log_inputs(self.id, [DatasetInput(dataset, [context])])

    def log_model(self, model: Model, name: str = "model") -> LoggedModel:
        from mlflow.entities import LoggedModelOutput

        client = self.store.client
        model_id = client.create_logged_model(self.experiment_id, name, self.id).model_id
        with TemporaryDirectory(dir=self.scratch) as staging:
            try:
                folder = save_pyfunc(model, Path(staging, name), self.id, model_id)
                client.log_model_artifacts(model_id, str(folder))
            except Exception:
                client.finalize_logged_model(model_id, "FAILED")
                raise
            client.finalize_logged_model(model_id, "READY")
            client.log_outputs(self.id, [LoggedModelOutput(model_id, step=0)])
            return LoggedModel(f"models:/{model_id}", folder_bytes(folder / STORED))


@contextmanager
def tracked_run(
    workspace: Workspace, experiment: str, run_name: str, kind: str, flow_run_id: str = ""
) -> Iterator[Run]:
    """A run that ends FINISHED, or FAILED or KILLED with its cause."""
    workspace.prepare()
    with open_store(workspace) as store, scratch_folder(store) as scratch:
        dead_flow_runs = mark_killed_runs(store)
        experiment_id = writable_experiment(store, experiment)
        tags = {
            KIND_TAG: kind,
            PROCESS_TAG: scratch.name,
            FLOW_RUN_TAG: flow_run_id or None,
            "foldwise.version": __version__,
            "mlflow.source.name": "foldwise",
        }
        started = store.client.create_run(experiment_id, tags=texts(tags), run_name=run_name)
        run = Run(store, started.info.run_id, experiment_id, flow_run_id, scratch, dead_flow_runs)
        try:
            yield run
        except BaseException as error:
            # If the store itself is the fault, the first error says more, and the next run tidies.
            with suppress(Exception):
                _record_failure(run, error)
            raise
        store.client.set_terminated(run.id)
        shutil.rmtree(scratch, ignore_errors=True)


def _record_failure(run: Run, error: BaseException) -> None:
    if not isinstance(error, Exception):
        status, cause = "KILLED", "Stopped by Ctrl-C or a signal."
    elif isinstance(error, InputError):
        status, cause = "FAILED", f"{error.problem} {error.hint}"
    else:
        status, cause = "FAILED", f"{type(error).__name__}: {error}"
    _end_unfinished(run.store, run.scratch, status, cause)
    if status == "FAILED" and not isinstance(error, InputError):
        run.log_text(redacted("".join(traceback.format_exception(error))), "error.txt")
    # After a signal Prefect may not get to record the end. The folder makes the next run look.
    if status == "FAILED":
        shutil.rmtree(run.scratch, ignore_errors=True)


def mark_killed_runs(store: Store) -> list[str]:
    """Mark the runs of dead processes as KILLED, and give their flow runs."""
    return [
        flow_run
        for folder in abandoned_folders(store)
        for flow_run in _end_unfinished(store, folder, "KILLED", KILLED_CAUSE)
    ]


def _end_unfinished(store: Store, scratch: Path, status: str, cause: str) -> list[str]:
    """End what is still running of one process's runs, and give the flow runs of all."""
    client = store.client
    experiments = list(experiment_ids(store).values())
    runs = client.search_runs(experiments, f"tags.`{PROCESS_TAG}` = '{scratch.name}'")
    for run in (run for run in runs if run.info.status == "RUNNING"):
        tags = {CAUSE_TAG: cause, "mlflow.note.content": as_code_block(cause)}
        client.log_batch(run.info.run_id, **batch(None, None, tags, None))
        client.set_terminated(run.info.run_id, status)
    return [run.data.tags[FLOW_RUN_TAG] for run in runs if FLOW_RUN_TAG in run.data.tags]


def as_code_block(text: str) -> str:
    """Markdown that shows the user's text as it is."""
    return "\n".join(f"    {line}" for line in text.splitlines())
