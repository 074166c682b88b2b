"""A family of models, and the candidate that it becomes on one table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from foldwise.families.learner import Learner, Shape
from foldwise.runtime.features import Encoder


@dataclass(frozen=True)
class Family:
    """`build` sizes a learner to a table, and `share` is the part of the work that it may use.

    `complexity` orders families for `--simple`. One with `after` is tried only if the families of
    that name earn a place in the blend. `log_target` learns the logarithm of a skewed, positive
    target, and `power` is the Tweedie power of a log link. One that is `essential` is never left
    out for speed, and gets that share of a tight budget. A user's estimator has
    `named_columns`, and `by_position` names any setting of it that counts columns.
    """

    name: str
    build: Callable[[Shape], Learner]
    encoder: str
    complexity: int
    share: float = 0.06
    only: Literal["classification", "regression"] | None = None
    by_default: bool = True
    after: str | None = None
    log_target: bool = False
    power: float | None = None
    essential: float = 0
    named_columns: bool = False
    by_position: str | None = None


@dataclass(frozen=True)
class Candidate:
    """A family sized to a table. It fits at most `shape.rows` rows of a fold where `sampled`."""

    name: str
    learner: Learner
    encoder: Encoder
    shape: Shape
    complexity: int
    after: str | None = None
    log_target: bool = False
    sampled: bool = False

    def seconds(self, wanted: list[int] | None = None) -> float:
        """Reference seconds for one fold, encoding included."""
        if wanted is None:
            wanted = list(range(len(self.learner.settings)))
        encoding = self.encoder.seconds(self.shape.rows, self.shape.width)
        return self.learner.work(wanted).seconds + encoding
