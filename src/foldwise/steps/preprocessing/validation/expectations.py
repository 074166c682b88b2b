"""Expectations and their results, in Great Expectations' own JSON form.

An expectation is {"type", "kwargs", "meta"}. `meta["source"]` says where it comes from: "derived"
from the training rows, a "user" constraint, a given "suite", or the "champion".
"""

from typing import Any

from foldwise.core.errors import listed
from foldwise.runtime.cells import ColumnSpec

Expectation = dict[str, Any]

SUITE_NAME = "foldwise"
EXAMPLES = 5
COLUMN_KEYS = ("column", "column_A", "column_B")

NOT_NULL = "expect_column_values_to_not_be_null"
BETWEEN = "expect_column_values_to_be_between"
IN_SET = "expect_column_values_to_be_in_set"
UNIQUE = "expect_column_values_to_be_unique"
HAS_ROWS = "expect_table_row_count_to_be_between"

_ABOUT_VALUES = ("_values_to_", "_value_lengths_", "_pair_values_", "_multicolumn_")
_ACROSS_ROWS = ("_unique", "_increasing", "_decreasing", "_of_type", "_type_list")


def is_required(expectation: Expectation) -> bool:
    """Whether the user stated it, so that a failure stops a run."""
    return expectation["meta"]["source"] in ("user", "suite")


def is_given(expectation: Expectation) -> bool:
    return bool(expectation["meta"]["source"] == "suite")


def is_about_table(expectation: Expectation) -> bool:
    """Whether it looks at the table's names and size, and at no cell."""
    return bool(expectation["type"].startswith(("expect_table_", "expect_column_to_exist")))


def is_row_by_row(expectation: Expectation) -> bool:
    """Whether each row meets it or not whatever the other rows hold, so that batches add up."""
    kind = expectation["type"]
    return any(part in kind for part in _ABOUT_VALUES) and not kind.endswith(_ACROSS_ROWS)


def columns_of(expectation: Expectation) -> list[str]:
    """The columns whose cells it judges."""
    kwargs = {} if is_about_table(expectation) else expectation["kwargs"]
    return [*(kwargs[key] for key in COLUMN_KEYS if key in kwargs), *kwargs.get("column_list", ())]


def specs_of(expectation: Expectation) -> list[ColumnSpec]:
    """How to read the columns of a required expectation, which the model may not read itself."""
    meta = expectation["meta"]
    stored = [meta["spec"]] if "spec" in meta else meta.get("specs", [])
    return [ColumnSpec.from_dict(spec) for spec in stored]


def title_of(expectation: Expectation) -> str:
    names = columns_of(expectation)
    return str(expectation["type"] + (f" on {listed(map(repr, names))}" if names else ""))


def suite_of(expectations: list[Expectation], **meta: Any) -> dict[str, Any]:
    """What `ExpectationSuite(**suite)` opens."""
    return {"name": SUITE_NAME, "expectations": expectations, "meta": meta}


def result_of(entries: list[dict[str, Any]], meta: dict[str, Any]) -> dict[str, Any]:
    """What `ExpectationSuiteValidationResult(**result)` opens."""
    passed = sum(entry["success"] for entry in entries)
    return {
        "success": passed == len(entries),
        "suite_name": SUITE_NAME,
        "statistics": {
            "evaluated_expectations": len(entries),
            "successful_expectations": passed,
            "unsuccessful_expectations": len(entries) - passed,
            "success_percent": 100 * passed / len(entries) if entries else None,
        },
        "meta": meta,
        "results": entries,
    }
