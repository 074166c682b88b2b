"""Validation of a table outside a run, with the files that `foldwise check` can write."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foldwise.core.errors import InputError
from foldwise.core.model_options import Constraint
from foldwise.core.stopwatch import progress
from foldwise.reading import TypedTable
from foldwise.steps.preprocessing.validation.engine import build_data_docs, run_expectations
from foldwise.steps.preprocessing.validation.expectations import SUITE_NAME, suite_of
from foldwise.steps.preprocessing.validation.training import (
    derive_suite,
    require_success,
    required_expectations,
    typed_for,
)


def validate_table(
    table: TypedTable,
    features: list[str],
    constraints: dict[str, Constraint],
    suite: Path | None = None,
    data_docs: Path | None = None,
    save_suite: Path | None = None,
) -> None:
    """Raise `BrokenConstraint` if the table breaks a constraint or the given suite.

    The files are written first, so that Data Docs show the failure. They hold the derived
    expectations too.
    """
    constraints = {table.column(name): rule for name, rule in constraints.items()}
    table = table.keeping(constraints)
    required = required_expectations(table.columns, constraints, suite)
    typed, whole = typed_for(required, table), suite_of(required)
    if data_docs or save_suite:
        whole, _ = derive_suite(table.typed, table.columns, required, features)
    if save_suite:
        if save_suite.suffix.lower() != ".json" or (suite and _same(suite, save_suite)):
            raise InputError(
                f"The suite cannot be saved as {save_suite}.",
                "Give --save-suite a .json file other than that of --suite.",
            )
        with _writing(save_suite):
            save_suite.write_text(json.dumps(whole, ensure_ascii=False, indent=2), "utf-8")
        progress.info(f"Saved the suite as {save_suite}.")
    if not (required or data_docs):
        return
    result = run_expectations(whole["expectations"] if data_docs else required, typed, table.raw)
    if data_docs:
        with _writing(data_docs):
            _require_own_folder(data_docs)
            progress.info(f"Data Docs: {build_data_docs(whole, result, data_docs)}")
    require_success(result, typed)


def _same(first: Path, second: Path) -> bool:
    return second.exists() and first.samefile(second)


def _require_own_folder(folder: Path) -> None:
    """Great Expectations replaces index.html, and deletes the pages that it does not know."""
    pages = [page.name for page in folder.glob("expectations/*")]
    if folder.exists() and any(folder.iterdir()) and pages != [f"{SUITE_NAME}.html"]:
        raise InputError(
            f"{folder} holds files that are not foldwise's Data Docs.",
            "Give --data-docs a new or an empty folder.",
        )


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}.",
            "Choose a place that you may write to.",
        ) from None
