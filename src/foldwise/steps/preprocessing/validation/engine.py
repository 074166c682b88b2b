"""The one place that imports and runs Great Expectations."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

# An expectation in Great Expectations' own JSON form: {"type", "kwargs", "meta"}.
Expectation = dict[str, Any]
EXAMPLES = 5
# The library keeps its current context in a global.
_LOCK = threading.RLock()


def load_great_expectations() -> Any:
    """Import the library, which takes a second; a thread may call this ahead of need."""
    with _LOCK:
        import great_expectations

        return great_expectations


def run_expectations(expectations: list[Expectation], typed: pd.DataFrame) -> dict[str, Any]:
    """The validation result as JSON, with one entry for each expectation, in their order.

    Great Expectations confuses names that differ only by case, so it sees numbered columns.
    """
    names = dict.fromkeys(e["kwargs"]["column"] for e in expectations if "column" in e["kwargs"])
    aliases = {name: f"c{position}" for position, name in enumerate(names)}
    rows = typed[list(aliases)].set_axis(list(aliases.values()), axis=1)
    with _borrowed_library() as gx:
        batch = _batch_of(gx, rows)
        aliased = [_aliased(e, aliases, typed, at) for at, e in enumerate(expectations)]
        outcome = batch.validate(
            gx.ExpectationSuite(name="foldwise", expectations=aliased),
            result_format={"result_format": "BASIC", "partial_unexpected_count": EXAMPLES},
        )
    results = sorted(outcome.results, key=lambda result: result.expectation_config.meta["position"])
    return {
        "success": bool(outcome.success),
        "statistics": _plain(outcome.statistics),
        "meta": {"great_expectations_version": gx.__version__, "rows": len(typed)},
        "results": [_entry(*pair) for pair in zip(expectations, results, strict=True)],
    }


@contextmanager
def _borrowed_library() -> Iterator[Any]:
    """A caller who uses Great Expectations too gets their own context back."""
    with _LOCK:
        gx, theirs = load_great_expectations(), None
        with suppress(gx.exceptions.DataContextRequiredError):
            theirs = gx.data_context.project_manager.get_current_project()
        try:
            yield gx
        finally:
            gx.data_context.set_context(theirs)


def _batch_of(gx: Any, rows: pd.DataFrame) -> Any:
    settings = gx.data_context.types.base
    configuration = settings.DataContextConfig(
        # The default would make a folder for Data Docs outside the workspace.
        store_backend_defaults=settings.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=settings.ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=configuration, mode="ephemeral")
    asset = context.data_sources.add_pandas("foldwise").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": rows})


def _aliased(
    expectation: Expectation, aliases: dict[str, str], typed: pd.DataFrame, position: int
) -> Expectation:
    kwargs = dict(expectation["kwargs"])
    if "value_set" in kwargs and typed[kwargs["column"]].dtype.kind == "M":
        kwargs["value_set"] = [datetime.fromisoformat(text) for text in kwargs["value_set"]]
    if "column" in kwargs:
        kwargs["column"] = aliases[kwargs["column"]]
    return {"type": expectation["type"], "kwargs": kwargs, "meta": {"position": position}}


def _entry(expectation: Expectation, result: Any) -> dict[str, Any]:
    if not result.result:
        # The library records its own errors as a failed expectation with no result.
        raise RuntimeError(f"{expectation['type']} could not run: {result.exception_info}")
    return {
        "success": bool(result.success),
        "expectation_config": expectation,
        "result": _plain(result.result),
    }


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timestamp):
        return value.isoformat()
    return value.item() if isinstance(value, np.generic) else value
