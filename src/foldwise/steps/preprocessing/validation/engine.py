"""The one place that imports and runs Great Expectations.

Two things here are outside the library's public API, and tests watch both: reading its current
context, and putting a result into its store for Data Docs.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.errors import InputError
from foldwise.steps.preprocessing.validation.expectations import (
    COLUMN_KEYS,
    EXAMPLES,
    SUITE_NAME,
    Expectation,
    columns_of,
    is_about_table,
    is_given,
    result_of,
    specs_of,
    title_of,
)
from foldwise.steps.preprocessing.validation.given_suite import cells_for

# The library keeps its current context in a global.
_LOCK = threading.RLock()


def load_great_expectations() -> Any:
    """Import the library, which takes a second; a thread may call this ahead of need."""
    with _LOCK:
        import great_expectations

        return great_expectations


def run_expectations(
    expectations: list[Expectation], typed: pd.DataFrame, raw: pd.DataFrame | None = None
) -> dict[str, Any]:
    """The validation result as JSON, with one entry for each expectation, in their order.

    `raw` holds the cells as written, which only the expectations of a given suite need.
    """
    with _borrowed_library() as gx:
        results: dict[int, Any] = {}
        for rows, group in _groups(expectations, typed, typed if raw is None else raw):
            results |= _validated(gx, rows, group, expectations)
    entries = [_entry(each, results[at]) for at, each in enumerate(expectations)]
    return result_of(entries, {"great_expectations_version": gx.__version__, "rows": len(typed)})


def _groups(
    expectations: list[Expectation], typed: pd.DataFrame, raw: pd.DataFrame
) -> Iterator[tuple[pd.DataFrame, dict[int, dict[str, Any]]]]:
    """Frames to validate, each with its expectations' arguments by position.

    Great Expectations confuses names that differ only by case, so it sees numbered columns
    wherever an expectation allows that.
    """
    numbered: dict[str, pd.Series] = {}
    group = {}
    for at, expectation in enumerate(expectations):
        kwargs = dict(expectation["kwargs"])
        cells = {name: cells_for(expectation, name, typed, raw) for name in columns_of(expectation)}
        if "value_set" in kwargs and cells[kwargs["column"]].dtype.kind == "M":
            kwargs["value_set"] = [datetime.fromisoformat(text) for text in kwargs["value_set"]]
        if is_given(expectation) and is_about_table(expectation):
            nothing = np.broadcast_to(np.int8(0), raw.shape)
            yield pd.DataFrame(nothing, columns=raw.columns, copy=False), {at: kwargs}
        elif kwargs.get("row_condition"):
            others = {spec.name: typed[spec.name] for spec in specs_of(expectation)}
            yield pd.DataFrame(others | cells, copy=False), {at: kwargs}
        else:
            aliases = {name: f"c{at}_{place}" for place, name in enumerate(cells)}
            numbered |= {aliases[name]: cells[name] for name in cells}
            group[at] = kwargs | {key: aliases[kwargs[key]] for key in COLUMN_KEYS if key in kwargs}
            if "column_list" in kwargs:
                group[at]["column_list"] = list(aliases.values())
    if group:
        yield pd.DataFrame(numbered, typed.index, copy=False), group


def _validated(
    gx: Any, rows: pd.DataFrame, group: dict[int, dict[str, Any]], expectations: list[Expectation]
) -> dict[int, Any]:
    asset = _new_context(gx).data_sources.add_pandas(SUITE_NAME).add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": rows})
    built, configurations = [], gx.expectations.expectation_configuration
    for at, kwargs in group.items():
        plain = {"type": expectations[at]["type"], "kwargs": kwargs, "meta": {"position": at}}
        try:
            # A suite would pass over an unknown kind with no error.
            built.append(configurations.ExpectationConfiguration(**plain).to_domain_obj())
        except Exception as error:  # noqa: BLE001 - the library has no common class for these
            raise _cannot_run(expectations[at], str(error)) from None
    outcome = batch.validate(
        gx.ExpectationSuite(name=SUITE_NAME, expectations=built),
        result_format={"result_format": "BASIC", "partial_unexpected_count": EXAMPLES},
    )
    return {result.expectation_config.meta["position"]: result for result in outcome.results}


def _entry(expectation: Expectation, result: Any) -> dict[str, Any]:
    # The library records its own errors as a failed expectation, under one of two layouts.
    info = _plain(result.to_json_dict()["exception_info"] or {}) if not result.result else {}
    for fault in (info, *info.values()):
        if isinstance(fault, dict) and fault.get("raised_exception"):
            raise _cannot_run(expectation, fault["exception_message"])
    return {
        "success": bool(result.success),
        "expectation_config": expectation,
        "result": _plain(result.result),
    }


def _cannot_run(expectation: Expectation, reason: str) -> InputError:
    reason = " ".join(reason.split()).rstrip(".")
    return InputError(
        f"Great Expectations cannot evaluate {title_of(expectation)}: {reason:.300}.",
        "Correct that expectation, or take it out of the suite.",
    )


def build_data_docs(suite: dict[str, Any], result: dict[str, Any], folder: Path) -> Path:
    """Write the library's own pages for a suite and its result, and give the index page."""
    store = {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(folder.resolve())}
    site = {
        "class_name": "SiteBuilder",
        "store_backend": store,
        "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
    }
    with _borrowed_library() as gx:
        from great_expectations.core import RunIdentifier
        from great_expectations.core.expectation_validation_result import (
            ExpectationSuiteValidationResultSchema,
        )
        from great_expectations.data_context.types import resource_identifiers as keys

        context = _new_context(gx)
        context.add_data_docs_site(SUITE_NAME, site)
        context.suites.add(gx.ExpectationSuite(**_inert(suite)))
        run = RunIdentifier("check", datetime.now(UTC))
        meta = result["meta"] | {"run_id": run.to_json_dict(), "expectation_suite_name": SUITE_NAME}
        context.validation_results_store.set(
            keys.ValidationResultIdentifier(
                keys.ExpectationSuiteIdentifier(SUITE_NAME), run, "rows"
            ),
            ExpectationSuiteValidationResultSchema().load(_inert(result) | {"meta": meta}),
        )
        context.build_data_docs()
    return folder / "index.html"


def _inert(value: Any, is_condition: bool = False) -> Any:
    """Data Docs print some names and cells unescaped, so markup gets look-alike characters."""
    if isinstance(value, dict):
        return {
            _inert(key): _inert(item, is_condition or key == "row_condition")
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_inert(item, is_condition) for item in value]
    if not isinstance(value, str):
        return value
    text = re.sub(r"<(?=[A-Za-z/!?])", "＜", value)
    return text if is_condition else text.replace('"', "＂").replace("'", "’")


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


def _new_context(gx: Any) -> Any:
    settings = gx.data_context.types.base
    configuration = settings.DataContextConfig(
        # The default would make a folder for Data Docs outside the workspace.
        store_backend_defaults=settings.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=settings.ProgressBarsConfig(globally=False),
    )
    return gx.get_context(project_config=configuration, mode="ephemeral")


def _plain(value: Any) -> Any:
    """The value as strict JSON."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | np.ndarray | pd.Series):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if pd.isna(value) or value in (np.inf, -np.inf):
        return None
    if isinstance(value, datetime):
        return value.isoformat()
    return value if isinstance(value, str | int | float) else str(value)
