"""What to explore, and how."""

from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field

from foldwise.core.options import Names
from foldwise.reading.options import ReadOptions
from foldwise.steps.problem.problem import Problem


class ExploreOptions(ReadOptions):
    """The options of `foldwise explore`. See docs/explore.md."""

    data: Path | pd.DataFrame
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
        naming: dict[str, Any] = {"data": self.data, "name": self.name, "target": "table"}
        return f"{Problem(**naming).model_name}-explore"

    def settings(self) -> dict[str, Any]:
        """What differs from the defaults, as plain values safe to log."""
        place = str(self.data.resolve()) if isinstance(self.data, Path) else "<DataFrame>"
        given = self.model_dump(mode="json", exclude_defaults=True, exclude={"data", "workspace"})
        return {"data": place} | given
