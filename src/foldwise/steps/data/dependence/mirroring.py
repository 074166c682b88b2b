"""How the rows of a `--test` file relate to the training rows. No target is read."""

from itertools import combinations

import numpy as np
import pandas as pd

from foldwise.core.splitter import SplitChoice
from foldwise.steps.data.dependence.entities import LARGEST_SHARE, MOST_KEYS, MOSTLY
from foldwise.steps.data.dependence.order import time_columns
from foldwise.steps.data.hashing import row_hashes
from foldwise.steps.data.numbers import some_columns
from foldwise.steps.data.series import is_discrete, is_named_like_entity
from foldwise.steps.data.splitters.copies import Copies

LATER_SHARE = 0.9
FEWEST_GROUPS, MOST_PAIRED = 10, 6
# Test rows are new where they meet training rows at under this share of the training rows' rate.
SELDOM = 0.2
MOST_ROWS = 200_000


def mirror_test(
    train: pd.DataFrame, test: pd.DataFrame, features: list[str]
) -> tuple[SplitChoice, bool]:
    """The split that makes folds like the test file, and whether that repeats training rows."""
    shared = [name for name in train if name in test and train[name].dtype == test[name].dtype]
    train, test = train[shared], test[shared]
    if time := _later_by(train, test):
        reason = f"The --test file is later by '{time}', and so is each fold."
        return SplitChoice(kind="time", by=(time,), reason=reason), False
    ours, theirs = (pd.Series(row_hashes(side, features)) for side in (train, test))
    repeated = ours.duplicated(keep=False).mean()
    if by := _new_groups(train[~ours.duplicated().to_numpy()], test):
        names = " and ".join(f"'{name}'" for name in by)
        reason = f"The --test file has other values of {names}, and so has each fold."
        return SplitChoice(kind="group", by=by, reason=reason), False
    if _parts_copies(train, test, features):
        reason = "Training rows have near-copies, but none in the --test file or in another fold."
        return SplitChoice(kind="copies", reason=reason), False
    if 0 < repeated <= 2 * theirs.isin(ours).mean():
        reason = "The --test file repeats training rows, so folds are random and may do so too."
        return SplitChoice(kind="random", reason=reason), True
    reason = "The --test file is like a random part of the rows, and so is each fold."
    return SplitChoice(kind="random", reason=reason), False


def _later_by(train: pd.DataFrame, test: pd.DataFrame) -> str | None:
    for name in time_columns(train):
        end = train[name].quantile(LATER_SHARE, interpolation="higher")
        is_later = (test[name] >= end).mean() >= LATER_SHARE and test[name].max() > train[
            name
        ].max()
        if is_later and test[name].notna().all():
            return name
    return None


def _new_groups(train: pd.DataFrame, test: pd.DataFrame) -> tuple[str, ...]:
    """The coarsest column or pair whose values recur in the training rows but not in the test's."""
    test, names = test.iloc[:MOST_ROWS], some_columns(train, list(train), MOST_KEYS)
    glance = train.iloc[:MOST_ROWS]
    counts = {name: glance[name].nunique() for name in names}
    names = [n for n in names if 1 < counts[n] < len(glance) and train[n].dtype.kind != "M"]
    hashes = {name: [row_hashes(side, [name]) for side in (train, test)] for name in names}
    paired = [name for name in names if is_discrete(train[name])]
    paired.sort(key=lambda name: (not is_named_like_entity(name), train[name].dtype.kind == "f"))
    for keys in (combinations(names, 1), combinations(paired[:MOST_PAIRED], 2)):
        found = {}
        for by in keys:
            ours, theirs = (pd.Series(sum(hashes[n][side] for n in by)) for side in (0, 1))
            sizes = ours[ours != 0].value_counts()
            repeated = sizes[sizes > 1].sum() / len(train)
            are_groups = len(sizes) >= FEWEST_GROUPS and sizes.iloc[0] <= LARGEST_SHARE * len(train)
            known = theirs.isin(sizes.index).mean() + (theirs == 0).mean()
            if are_groups and repeated >= MOSTLY and known < SELDOM * repeated:
                found[by] = (
                    not any(map(is_named_like_entity, by)),
                    round(known, 2),
                    len(sizes),
                    by,
                )
        if found:
            return min(found, key=found.__getitem__)
    return ()


def _parts_copies(train: pd.DataFrame, test: pd.DataFrame, features: list[str]) -> bool:
    """Whether sets of near-copies exist, and lie each in one file."""
    both = pd.concat([train[features], test[features]])
    if (copies := Copies.find(both, features)) is None:
        return False
    in_test = pd.Series(copies.sample >= len(train))
    by_set = in_test.groupby(copies.labels)
    sizes, share = by_set.size().to_numpy(), by_set.mean().to_numpy()
    by_chance = 1 - in_test.mean() ** sizes - (1 - in_test.mean()) ** sizes
    mixed = np.count_nonzero((share > 0) & (share < 1))
    return bool(by_chance.sum() >= FEWEST_GROUPS and mixed < SELDOM * by_chance.sum())
