"""What the run that made a model left behind: its problem, scores, split and rows."""

import io
import json
import tomllib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from foldwise.core.errors import InputError
from foldwise.runtime.cells import ColumnSpec
from foldwise.tracking import databases, internals
from foldwise.tracking.models import current_champion, model_folder
from foldwise.tracking.pyfunc import STORED
from foldwise.tracking.store import (
    Store,
    StoreFault,
    has_store,
    ignoring,
    open_store,
    own_folder,
    reads_directly,
    with_retries,
)
from foldwise.tracking.workspace import Workspace

if TYPE_CHECKING:
    from foldwise.tracking.promotion.exposure import Exposure

PROBLEM_FILE, SCORES_FILE, SPLIT_FILE = "problem.toml", "scores.json", "split.json"
EXPOSURE_FILE, OUT_OF_FOLD_FILE = "trained_on.npz", "out_of_fold.npz"
# A refitted run logs two models, and this tag names the one that was scored.
SCORED_TAG, EVALUATED_MODEL = "scores_are_of", "evaluated_model"


def run_file(workspace: Workspace, run_id: str, file_name: str) -> bytes | None:
    """A file that a run logged. None where the run or the file is gone."""
    if folder := own_folder(workspace, internals.RUN_LOCATION, run_id):
        with suppress(FileNotFoundError):
            return (folder / file_name).read_bytes()
        return None
    with open_store(workspace) as store, TemporaryDirectory() as copy:
        # MLflow gives a failed download the error code of a missing file, so ask first.
        names = []
        with ignoring("RESOURCE_DOES_NOT_EXIST"):
            names = [entry.path for entry in store.client.list_artifacts(run_id)]
        if file_name not in names:
            return None
        return Path(store.client.download_artifacts(run_id, file_name, copy)).read_bytes()


def exposure_of(workspace: Workspace, run_id: str) -> Exposure | None:
    from foldwise.tracking.promotion.exposure import Exposure

    stored = run_file(workspace, run_id, EXPOSURE_FILE)
    return Exposure.load(io.BytesIO(stored)) if stored else None


@dataclass(frozen=True)
class Provenance:
    """Where a model comes from. What is not known, as of a bare folder, is None or empty.

    `scores` gives each metric's "value", "low" and "high" on the hold-out, and `problem` is the
    run's problem file. A `refitted` model has also trained on the hold-out.
    """

    workspace: Workspace = field(repr=False)
    run_id: str | None = None
    name: str | None = None
    version: int | None = None
    refitted: bool = False
    scores: dict[str, dict[str, float | None]] = field(default_factory=dict)
    problem: dict[str, Any] = field(default_factory=dict)

    def exposure(self) -> Exposure | None:
        """The hashes of the rows that the evaluated model met."""
        return exposure_of(self.workspace, self.run_id) if self.run_id else None


def provenance(workspace: Workspace, uri: str) -> Provenance:
    """`uri` is as `load_model` gives it."""
    origin = _origin(workspace, uri) if uri.startswith(("models:/", "runs:/")) else None
    if origin is None or not origin[0]:
        return Provenance(workspace)
    run_id, model_name, scored, name, version = origin
    return Provenance(
        workspace,
        run_id,
        name,
        version and int(version),
        refitted=scored == EVALUATED_MODEL != model_name,
        scores=json.loads(run_file(workspace, run_id, SCORES_FILE) or "{}"),
        problem=tomllib.loads((run_file(workspace, run_id, PROBLEM_FILE) or b"").decode()),
    )


def _origin(workspace: Workspace, uri: str) -> Any:
    """The run's id, the model's name in it, the scored model's, and the name and version."""
    if not has_store(workspace):
        return None
    if reads_directly(workspace) and (
        row := databases.read_own(workspace, internals.MODEL_ORIGIN, SCORED_TAG, uri)
    ):
        return row
    with open_store(workspace) as store, ignoring("RESOURCE_DOES_NOT_EXIST"):
        run_id, model_name = _logged_by(store, uri)
        if run_id:
            scored = store.client.get_run(run_id).data.tags.get(SCORED_TAG)
            found = store.client.search_model_versions(f"run_id = '{run_id}'")
            first = min(found, key=lambda version: version.creation_timestamp, default=None)
            if first is None or model_name == EVALUATED_MODEL:
                return run_id, model_name, scored, None, None
            return run_id, model_name, scored, first.name, first.version
    return None


def _logged_by(store: Store, uri: str) -> tuple[str | None, str]:
    scheme, _, path = uri.partition(":/")
    first, _, rest = path.strip("/").partition("/")
    if scheme == "runs":
        return first, rest
    if "@" in first:
        name, _, alias = first.rpartition("@")
        return _logged_by(store, store.client.get_model_version_by_alias(name, alias).source or "")
    if rest.isdigit():
        return _logged_by(store, store.client.get_model_version(first, rest).source or "")
    if rest or scheme != "models":
        return None, ""
    model = store.client.get_logged_model(first)
    return model.source_run_id, model.name


@dataclass(frozen=True)
class Baseline:
    """What a champion asks of later runs under its name: its split, and what its table was like.

    `split` is None where the hold-out was given, and for a forecast.
    """

    version: int
    split: dict[str, Any] | None
    columns: list[ColumnSpec]
    suite: dict[str, Any]
    reference: dict[str, Any]


def champion_baseline(workspace: Workspace, name: str) -> Baseline | None:
    """None without a champion, or with a damaged one, which no later run can unseat by itself."""
    return with_retries(workspace, lambda: _baseline(workspace, name))


def _baseline(workspace: Workspace, name: str) -> Baseline | None:
    from foldwise.runtime.storage import MANIFEST

    if (champion := current_champion(workspace, name)) is None:
        return None
    try:
        with model_folder(workspace, champion.uri) as (folder, _):
            manifest = json.loads((folder / STORED / MANIFEST).read_bytes())
        columns = [ColumnSpec.from_dict(spec) for spec in manifest["columns"]]
        split = _split_of(workspace, champion.run_id)
        return Baseline(champion.version, split, columns, manifest["suite"], manifest["reference"])
    except StoreFault:
        raise
    except InputError, OSError, ValueError, KeyError, TypeError:
        return None


def _split_of(workspace: Workspace, run_id: str) -> dict[str, Any] | None:
    if logged := run_file(workspace, run_id, SPLIT_FILE):
        return dict(json.loads(logged))
    # Release 0.1.0 logged no split, which its options alone decided.
    problem = tomllib.loads((run_file(workspace, run_id, PROBLEM_FILE) or b"").decode())
    if not problem or problem.get("test") or problem.get("horizon"):
        return None
    if kinds := [kind for kind in ("time", "group") if problem.get(kind)]:
        by, reason = [problem[kind] for kind in kinds], f"--{kinds[0]} is given."
        return {"kind": kinds[0], "by": by, "reason": reason, "stated": True}
    return {"kind": "random", "by": [], "reason": "It was cut at random."}
