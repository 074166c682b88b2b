"""Something that the user should know about a table or a model."""

from dataclasses import dataclass, field
from typing import Literal

Severity = Literal["note", "warning", "blocker"]


@dataclass(frozen=True)
class Finding:
    """`code` is stable and listed in docs/findings.md. A blocker means no-go."""

    code: str
    severity: Severity
    message: str
    columns: list[str] = field(default_factory=list)
