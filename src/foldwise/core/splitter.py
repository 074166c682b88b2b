"""How the hold-out and the folds differ from the training rows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Splitter:
    time: str | None = None
    group: str | None = None

    @property
    def ordered(self) -> bool:
        """Whether the rows are in time order, so that only the past may be learned from."""
        return self.time is not None
