"""The columns of a run: as the file has them with no option, and as the options leave them."""

from dataclasses import dataclass, replace
from typing import Self

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.reading import TypedTable
from foldwise.steps.data.exclusion import usable_columns
from foldwise.steps.problem.problem import Problem


@dataclass(frozen=True)
class Columns:
    """Sides are cut on the `plain` table and its `defaults`, so that no option moves a row.

    The model learns from `features` of `table`. A run also reads the columns in `beside`.
    """

    plain: TypedTable
    defaults: list[str]
    table: TypedTable
    features: list[str]
    beside: list[str]
    excluded: dict[str, str]
    findings: list[Finding]

    def __post_init__(self) -> None:
        if not self.features:
            reasons = listed(f"{name} ({reason})" for name, reason in self.excluded.items())
            raise InputError(
                f"No column is left to predict from: {reasons or 'there is only the target'}.",
                "Add columns that describe each row, or bring one back with --keep.",
            )

    def also_reading(self, names: tuple[str, ...]) -> Self:
        return replace(self, table=self.table.keeping(names), beside=[*self.beside, *names])

    def without_group(self, names: list[str], keep: tuple[str, ...]) -> Self:
        """Leave out the columns that only name a group, as `--group` does."""
        leaving = [name for name in names if name in self.features and name not in keep]
        if leaving == self.features:
            return self
        return replace(
            self,
            defaults=[name for name in self.defaults if name not in names],
            features=[name for name in self.features if name not in leaving],
            excluded=self.excluded | dict.fromkeys(leaving, "group"),
        )


def select_columns(
    read: TypedTable, problem: Problem, compared: list[str], inputs: list[str], rows: Array
) -> Columns:
    """`compared` are the columns of the rule, `inputs` those of --derive; `rows` are in use."""
    compared = [*compared, *filter(None, [problem.time])]
    plain = read.keeping([*compared, *problem.constraints])
    roles = _named({"group": problem.group, "target": problem.target, "identifier": problem.id})
    scales = _named({"weight": problem.weight, "exposure": problem.exposure})
    defaults, excluded, findings = usable_columns(read, roles, (), (), rows)
    features = defaults
    if problem.drop or problem.keep or scales:
        features, excluded, findings = usable_columns(
            read.keeping(problem.keep), scales | roles, problem.drop, problem.keep, rows
        )
    del excluded[problem.target]
    table = plain.keeping([*problem.keep, *scales, *inputs])
    features, beside = list(dict.fromkeys([*features, *inputs])), [*compared, *scales, *inputs]
    return Columns(plain, defaults, table, features, beside, excluded, findings)


def _named(roles: dict[str, str | None]) -> dict[str, str]:
    return {name: role for role, name in roles.items() if name is not None}
