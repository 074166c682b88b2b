"""What to explore, and how."""

from pathlib import Path
from typing import Any

from pydantic import Field

from foldwise.core.options import Names
from foldwise.reading.location import Location, describe
from foldwise.reading.options import ReadOptions
from foldwise.steps.problem.problem import Problem


class ExploreOptions(ReadOptions):
    """The options of `foldwise explore`. See docs/explore.md."""

    data: Location
    name: str | None = None
    drop: Names = ()
    keep: Names = ()
    where: str | None = None
    clusters: int | None = Field(None, ge=1, le=100)
    components: int | None = Field(None, ge=1, le=100)
    seed: int = Field(0, ge=0, lt=2**31)
    output: Path | None = None
    workspace: Path = Path()

    @property
    def experiment(self) -> str:
        """Named as the main job would name it, but apart from that job's runs."""
        naming: dict[str, Any] = {
            "data": self.data,
            "name": self.name,
            "target": "table",
            "table": self.table,
        }
        return f"{Problem(**naming).model_name}-explore"

    def settings(self) -> dict[str, Any]:
        """What differs from the defaults, as plain values safe to log."""
        given = self.model_dump(mode="json", exclude_defaults=True, exclude={"data", "workspace"})
        return {"data": describe(self.data)} | given
