"""New entities: the rows of one group stay on one side of every split."""

from dataclasses import dataclass, field

from foldwise.core.splitter import RowKeys, Split
from foldwise.steps.data.splitters.random import RandomSplitter


@dataclass(frozen=True)
class GroupSplitter(RandomSplitter):
    reason: str = "--group is given."
    group: str = field(kw_only=True)  # type: ignore[assignment]

    @property
    def split(self) -> Split:
        holdout = f"a fifth of the rows, chosen by their {self.group}"
        audience = f"new values of '{self.group}'"
        return Split("group", (self.group,), self.reason, holdout, audience, "groups")

    @property
    def row_keys(self) -> RowKeys:
        return RowKeys(unit=self.group)
