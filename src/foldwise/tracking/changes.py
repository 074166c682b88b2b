"""What differs between two logged runs."""

from typing import Any

# These are results, or shape no model. The files count by their content, not their place.
NOT_CHANGES = {
    "model", "best_single", "promote", "data", "test", "fingerprint", "holdout_fingerprint",
}  # fmt: skip
VERSION_PREFIX = "version_"
# A hash of the held-out rows' ids, groups or times with their targets, where they have any.
HOLDOUT_KEYS_TAG = "foldwise.holdout_keys"


def changed_options(first: Any, second: Any) -> dict[str, dict[str, str | None]]:
    """For each option that two MLflow runs differ in, its values "from" and "to".

    "data" and "hold-out" stand for the content of each, by the start of its fingerprint.
    """
    changed = _differences(_options(first), _options(second))
    # The data's fingerprint also covers the columns that only --keep reads.
    rows = {run.data.metrics.get("rows_read") for run in (first, second)}
    if "keep" in changed and "hold-out" not in changed and len(rows) == 1:
        changed.pop("data", None)
    if len(set(holdouts_of([first, second]).values())) == 1:
        changed.pop("hold-out", None)
    return changed


def holdouts_of(runs: list[Any]) -> dict[str, str | None]:
    """For each run's id, a name that the runs of one hold-out share.

    Rows with the same keys are the same hold-out, even where the file has gained a column.
    """
    cells = {run.info.run_id: run.data.params.get("holdout_fingerprint") for run in runs}
    keyed = (run for run in runs if HOLDOUT_KEYS_TAG in run.data.tags)
    keys = {cells[run.info.run_id]: run.data.tags[HOLDOUT_KEYS_TAG] for run in keyed}
    return {run_id: keys.get(each, each) for run_id, each in cells.items()}


def changed_software(first: Any, second: Any) -> dict[str, dict[str, str | None]]:
    return _differences(_versions(first), _versions(second))


def _options(run: Any) -> dict[str, str]:
    params = run.data.params
    contents = {"data": "fingerprint", "hold-out": "holdout_fingerprint"}
    options = {name: params.get(logged, "")[:12] for name, logged in contents.items()}
    # A run of release 0.1.0 did not log its split, which its options alone decided.
    stated = [f"{kind} by {params[kind]}" for kind in ("time", "group") if params.get(kind)]
    options["split"] = "given" if params.get("test") else [*stated, "random"][0]
    return options | {name: params[name] for name in sorted(set(params) - NOT_CHANGES)}


def _versions(run: Any) -> dict[str, str]:
    return {name: tag for name, tag in run.data.tags.items() if name.startswith(VERSION_PREFIX)}


def _differences(old: dict[str, str], new: dict[str, str]) -> dict[str, dict[str, str | None]]:
    """An option that is not logged, and one that is logged as empty, were both not given."""
    pairs = {name: (old.get(name) or None, new.get(name) or None) for name in old | new}
    return {name: {"from": was, "to": now} for name, (was, now) in pairs.items() if was != now}
