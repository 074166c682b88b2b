"""What a leak check hands back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Suspicion:
    """`observation` is one sentence on how `columns` give the target away."""

    code: str
    columns: list[str]
    observation: str
