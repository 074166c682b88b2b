"""What every kind of output does."""

from abc import ABC, abstractmethod

import pandas as pd

from foldwise.core.findings import Finding


class Output(ABC):
    @abstractmethod
    def __call__(self, frame: pd.DataFrame, verbatim: int = 0) -> None:
        """Add the frame's rows. Its first `verbatim` columns came as CSV text, and go out so."""

    @property
    def findings(self) -> list[Finding]:
        """What the user should know about the rows written so far."""
        return []
