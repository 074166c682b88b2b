"""What step 5 gives."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from foldwise.core.arrays import Array

if TYPE_CHECKING:
    from foldwise.families import Candidate
    from foldwise.runtime.blend import Scaling

BLEND = "blend"


@dataclass(frozen=True)
class Trial:
    """One setting of a family, averaged over the folds that it ran on. None is undefined."""

    settings: dict[str, Any]
    score: float | None
    train_score: float | None
    error: str | None = None


@dataclass(frozen=True)
class Entry:
    """One line of the leaderboard. `status` is "scored", "dropped" (by racing) or "failed".

    `path` names the setting that `trials` walk along, for a validation curve.
    """

    name: str
    status: str
    score: float | None = None
    spread: float | None = None
    train_score: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    note: str = ""
    path: str | None = None
    trials: list[Trial] = field(default_factory=list)


@dataclass(frozen=True)
class Tuned:
    """A candidate with the position of its chosen setting, and its scaling."""

    candidate: Candidate
    setting: int
    scaling: Scaling


@dataclass(frozen=True)
class Leaderboard:
    """The entries, best first, and the winner: one family, or `BLEND`.

    `weights` gives the winner's families. `predictions` are its out-of-fold predictions,
    (n, classes) or (n,), for the training rows at `scored_rows`. `leading` is its main family.
    """

    entries: list[Entry]
    winner: Entry
    best_single: Entry
    weights: dict[str, float]
    left_out: dict[str, str]
    predictions: Array
    scored_rows: Array
    leading: Tuned = field(repr=False)
