"""Prefect's task cache for the search, so that a killed run resumes at its unfinished families."""

import hashlib
import time
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from functools import cached_property
from typing import Any

import joblib
import numpy as np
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
    def _content(self) -> list[Any]:
        training = self.training
        rows = training.rows
        content = hashlib.sha256()
        folds = [part for fold in training.folds for part in (fold.fit, fold.score)]
        cells = pd.util.hash_pandas_object(rows.table[training.features], index=False).to_numpy()
        for array in (cells, rows.y, rows.units, *folds):
            content.update(f"{len(array)}:".encode())
            content.update(np.ascontiguousarray(array).data)
        options = [training.options.model_dump(exclude={"dask", "workspace"}), training.splitter]
        specs = [asdict(training.columns[name]) for name in training.features]
        return [content.hexdigest(), options, specs, asdict(training.target), training.metric.name]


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
