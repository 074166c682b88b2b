"""The rows and columns to explore, chosen as the main job chooses them."""

from dataclasses import dataclass, replace

from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.exploration.options import ExploreOptions
from foldwise.reading import TypedTable, read_table
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.data.exclusion import usable_columns
from foldwise.steps.data.loading import chosen_rows

FEWEST_ROWS = 10


@dataclass(frozen=True)
class Selected:
    """`table` holds the chosen rows, with all their columns."""

    table: TypedTable
    rows_read: int
    fingerprint: str
    features: list[str]
    excluded: dict[str, str]
    findings: list[Finding]

    @property
    def columns(self) -> list[ColumnSpec]:
        return [self.table.columns[name] for name in self.features]


def select_table(options: ExploreOptions) -> Selected:
    whole = read_table(options.data, options).keeping(options.keep)
    chosen = chosen_rows(whole, options.where)
    if chosen.sum() < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: {chosen.sum()}, and exploring needs at least {FEWEST_ROWS}.",
            "Bring more rows, or loosen --where.",
        )
    table = whole
    if not chosen.all():
        table = replace(whole, raw=whole.raw[chosen], typed=whole.typed[chosen])
    features, excluded, notes = usable_columns(table, {}, options.drop, options.keep)
    if not features:
        reasons = listed(f"{name} ({why})" for name, why in excluded.items())
        raise InputError(
            f"No column is left to explore: {reasons}.",
            "Add columns that describe each row, or bring one back with --keep.",
        )
    findings = [*table.findings, *notes]
    return Selected(table, len(whole.typed), whole.fingerprint, features, excluded, findings)
