"""What a command hands back to be printed."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Outcome:
    """`data` is printed under --json and `text` otherwise; `status` is the exit status."""

    data: dict[str, Any]
    text: str
    status: int = 0
