"""What an exploration gives back."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from foldwise.core.findings import Finding
from foldwise.exploration.profiles import Profile
from foldwise.result import page_in_notebook


@dataclass(frozen=True)
class ExploreResult:
    """What `foldwise explore --json` prints; docs/explore.md describes each field."""

    run_id: str
    flow_run_id: str
    name: str
    rows: int
    features: list[str]
    excluded: dict[str, str]
    components: int
    contribution_ratios: list[float]
    cumulative_ratios: list[float]
    loadings: dict[str, dict[str, float]]
    clusters: int
    silhouette: float | None
    silhouettes: dict[int, float | None]
    structure: bool
    conclusion: str
    profiles: list[Profile]
    findings: list[Finding]
    output: str
    model_uri: str
    report: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        return f"<ExploreResult {self.name}: {self.rows:,} rows in {self.clusters} clusters>"

    def _repr_html_(self) -> str:
        return page_in_notebook(Path(self.report).read_text(encoding="utf-8"))
