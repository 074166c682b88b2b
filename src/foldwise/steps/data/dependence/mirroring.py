"""How the rows of a `--test` file relate to the training rows. No target is read."""

import pandas as pd

from foldwise.core.splitter import SplitChoice
from foldwise.steps.data.hashing import row_hashes


def mirror_test(
    train: pd.DataFrame, test: pd.DataFrame, features: list[str]
) -> tuple[SplitChoice, bool]:
    """The split that makes folds like the test file, and whether it repeats training rows."""
    ours, theirs = (pd.Series(row_hashes(side, features)) for side in (train, test))
    repeats = 0 < ours.duplicated(keep=False).mean() <= 2 * theirs.isin(ours).mean()
    return SplitChoice(kind="random", reason="The folds are random."), bool(repeats)
