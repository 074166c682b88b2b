"""Prefect's task cache for the search, so that a killed run resumes at its unfinished families."""

import time
from contextlib import suppress
from dataclasses import fields
from datetime import timedelta
from functools import cached_property
from typing import Any

import joblib
import pandas as pd
from prefect.cache_policies import CacheKeyFnPolicy

from foldwise.core.software import fingerprint_with_software
from foldwise.core.training import Training
from foldwise.tracking.workspace import Workspace

EXPIRY = timedelta(hours=24)
MOST_BYTES = 2_000_000_000
# No result is removed for its size while the run that wrote it may still be reading it.
SECONDS_SPARED = 3600


class FamilyCache:
    """The cache for one training set: `task.with_options(**cache.options(candidate, folds))`."""

    def __init__(self, training: Training) -> None:
        self.training = training
        self.workspace = Workspace(training.options.workspace)
        sweep(self.workspace)

    def options(self, *work: Any) -> dict[str, Any]:
        """Task options that cache one piece of work; `work` is all that tells it from others.

        Nothing is cached of a user's own estimator, whose code could change unseen.
        """
        if not all(isinstance(model, str) for model in self.training.options.models):
            return {}
        key = fingerprint_with_software(self._content, joblib.hash(work))
        return {
            "cache_policy": CacheKeyFnPolicy(cache_key_fn=lambda context, inputs: key),
            "cache_expiration": EXPIRY,
            "persist_result": True,
            "result_storage": self.workspace.cache,
            # Prefect finds a result and then reads it; in between, another run may sweep it.
            "retries": 1,
        }

    @cached_property
    def _content(self) -> str:
        """A hash of every field of the training set, so that none can change a result unseen."""
        training = self.training
        cells = pd.util.hash_pandas_object(training.rows.table, index=False).to_numpy()
        parts = {each.name: getattr(training, each.name) for each in fields(training)} | {
            "rows": vars(training.rows) | {"table": cells},
            "options": training.options.model_dump_json(exclude={"dask", "workspace"}),
            "metric": training.metric.name,
        }
        return str(joblib.hash(parts, hash_name="sha1"))


def sweep(workspace: Workspace) -> None:
    """Remove the results that have expired, and the oldest ones beyond the size limit."""
    files = []
    for path in workspace.cache.glob("*"):
        with suppress(FileNotFoundError):  # another run is sweeping too
            status = path.stat()
            files.append((time.time() - status.st_mtime, status.st_size, path))
    kept = 0
    for age, size, path in sorted(files):
        kept += size
        if age > EXPIRY.total_seconds() or (kept > MOST_BYTES and age > SECONDS_SPARED):
            path.unlink(missing_ok=True)
