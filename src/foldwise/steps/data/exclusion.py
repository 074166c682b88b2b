"""Which columns a model may use. The target plays no part in this."""

from collections.abc import Collection

import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.reading import TypedTable

EXPLANATIONS = {
    "identifier": "Left out as identifiers, which name a row and say nothing about new rows: {}. "
    "To use one all the same, add --keep COL.",
    "empty": "Left out because they are blank throughout: {}.",
    "constant": "Left out because they hold one value throughout: {}.",
}


def usable_columns(
    table: TypedTable,
    reserved: dict[str, str],
    drop: Collection[str],
    keep: Collection[str],
    rows: Array | None = None,
) -> tuple[list[str], dict[str, str], list[Finding]]:
    """The features, the reason for each other column, and findings, judged on the mask `rows`."""
    dropped = {table.column(name) for name in drop}
    kept = {table.column(name) for name in keep}
    excluded = {}
    for name, spec in table.columns.items():
        if name in reserved:
            excluded[name] = reserved[name]
        elif name in dropped:
            excluded[name] = "dropped"
        elif spec.type == "identifier" and name not in kept:
            excluded[name] = "identifier"
        elif reason := _lack(table.typed[name] if rows is None else table.typed[name][rows]):
            excluded[name] = reason
    findings = []
    for code, explanation in EXPLANATIONS.items():
        if names := [n for n, reason in excluded.items() if reason == code and n not in reserved]:
            findings.append(Finding(code, "note", explanation.format(listed(names)), names))
    return [name for name in table.columns if name not in excluded], excluded, findings


def _lack(values: pd.Series) -> str | None:
    """One value among blanks is not constant: it is how a tick box is often saved."""
    present = values.count()
    if present == 0:
        return "empty"
    if present == len(values) and (values == values.iloc[0]).all():
        return "constant"
    return None
