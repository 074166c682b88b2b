"""What differs between two logged runs."""

from typing import Any

# These are results, or shape no model. The files count by their content, not their place.
NOT_CHANGES = {
    "model", "best_single", "promote", "data", "test", "fingerprint", "holdout_fingerprint",
}  # fmt: skip
VERSION_PREFIX = "version_"


def changed_options(first: Any, second: Any) -> dict[str, dict[str, str | None]]:
    """For each option that two MLflow runs differ in, its values "from" and "to".

    "data" and "hold-out" stand for the content of each, by the start of its fingerprint.
    """
    return _differences(_options(first), _options(second))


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
