"""Single columns that give the target away: by their values, their blanks or their order."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.reading.identifiers import name_words
from foldwise.steps.data.dependence.order import one_way_share
from foldwise.steps.data.splitters.blocks import places_of
from foldwise.steps.preprocessing.diagnostics.association import (
    fit_beats_chance,
    neighbour_agreement,
    rank_agreement,
)
from foldwise.steps.preprocessing.diagnostics.sample import Sample, ranks
from foldwise.steps.preprocessing.diagnostics.sorting import (
    follows_file_order,
    is_sorted_by_target,
)
from foldwise.steps.preprocessing.diagnostics.suspicion import Suspicion

# Strong honest predictors reach about 0.95 on either scale, so the bars lie above that.
DECIDES_CLASS = 0.975
DECIDES_VALUE, DECIDES_STEPS = 0.99, 0.9
# A target wanders if its steps have less than this share of its variance.
WANDERS = 0.2
# A column with one value for each class is suspect sooner: at about 3 rows in 100 astray.
RELABELS_CLASS = 0.87
BLANK_DECIDES_CLASS = 0.75
BLANK_SEPARATES_VALUES = 0.99
SMALLEST_FILLED_SHARE = 0.2
MOST_CODES = 50
FEWEST_ROWS_A_SIDE = 8
FEWEST_ENTITIES, FEWEST_KNOWN_ENTITIES = 20, 8


def copies(sample: Sample) -> Iterator[Suspicion]:
    """A column that copies, relabels, rescales or bins the target, or that it was cut from."""
    target = sample.target.name
    for name in sample.training.features:
        filled = ~np.isnan(sample.values(name))
        if filled.mean() < SMALLEST_FILLED_SHARE:
            continue
        judge = _decides_class if sample.target.classes else _decides_value
        if judge(sample, name, filled):
            observation = f"'{name}' alone all but determines '{target}', as a copy of it would."
            yield Suspicion("leak_copy", [name], observation)
        elif not sample.target.classes and _copies_in_part(sample, name):
            observation = f"Wherever '{name}' differs from its usual value, it equals '{target}'."
            yield Suspicion("leak_copy", [name], observation)


def _copies_in_part(sample: Sample, name: str) -> bool:
    """Whether a number is the target in some rows, and a placeholder such as 0 in the others."""
    x = sample.values(name)
    if sample.type_of(name) != "number" or (x == sample.y).mean() < SMALLEST_FILLED_SHARE:
        return False
    values, counts = np.unique(x, return_counts=True)
    given = ~np.isnan(x) & (x != values[counts.argmax()])
    is_varied = len(values) > FEWEST_ROWS_A_SIDE and given.mean() >= SMALLEST_FILLED_SHARE
    return bool(is_varied and (x == sample.y)[given].mean() >= DECIDES_VALUE)


def names_entities(sample: Sample, name: str) -> bool:
    """Whether a column holds many labels, each with a few rows that share their target."""
    kind, filled = sample.type_of(name), ~np.isnan(sample.values(name))
    x = sample.values(name)[filled]
    if kind in ("datetime", "boolean") or filled.mean() < 0.9 or (x % 1).any():
        return False
    by_label = pd.Series(sample.y[filled]).groupby(x)
    counts, says_id = by_label.size(), "id" in name_words(name)
    if not FEWEST_KNOWN_ENTITIES <= len(counts) <= len(x) / 2:
        return False
    if len(counts) < FEWEST_ENTITIES and not (says_id or _has_traits(sample, name)):
        return False
    if counts.max() > len(x) / 5 or _agreement(sample, name, filled, same_value=True) < 0.8:
        return False
    if kind != "number":
        # The words of a sentence would tell the target for new sentences too.
        return says_id or bool(sample.table[name].str.count(" ").median() < 3)
    # The target turns to and fro along numbers that name, and not along one that measures.
    steps = np.sign(np.diff(by_label.median()))
    return says_id or bool(np.count_nonzero(np.diff(steps[steps != 0])) >= len(counts) / 5)


def _has_traits(sample: Sample, name: str) -> bool:
    """Whether several measurements are the same in all the rows of each label."""
    others = [other for other in sample.features("number") if other != name]
    return bool(sample.table.groupby(name)[others].nunique().max().eq(1).sum() > 1)


def _agreement(sample: Sample, name: str, filled: Array, same_value: bool) -> float:
    return neighbour_agreement(
        sample.values(name)[filled],
        sample.graded_y[filled],
        sample.units[filled],
        classes=bool(sample.target.classes),
        same_value=same_value,
        choices=len(sample.training.features),
    )


def _holds_codes(sample: Sample, name: str, levels: int, rows: int) -> bool:
    """Whether the values repeat enough to be judged as labels, in no order."""
    return 3 * levels <= rows and (levels <= MOST_CODES or not sample.is_ordered(name))


def _decides_class(sample: Sample, name: str, filled: Array) -> bool:
    levels = len(np.unique(sample.values(name)[filled]))
    if _holds_codes(sample, name, levels, filled.sum()):
        bar = RELABELS_CLASS if levels <= len(sample.target.classes) else DECIDES_CLASS
        if _agreement(sample, name, filled, same_value=True) >= bar:
            return True
    return sample.is_ordered(name) and (
        _agreement(sample, name, filled, same_value=False) >= DECIDES_CLASS
    )


def _decides_value(sample: Sample, name: str, filled: Array) -> bool:
    x, y = sample.values(name)[filled], sample.y[filled]
    if sample.type_of(name) == "datetime":
        return False  # A steady trend is no leak; it calls for a split by time.
    if sample.is_ordered(name):
        unexplained = 1 - rank_agreement(x, y)
        units, choices = len(np.unique(sample.units[filled])), len(sample.training.features)
        if unexplained <= 1 - DECIDES_VALUE and fit_beats_chance(unexplained, units, choices):
            return not _only_shares_a_trend(sample, name)
    if not _holds_codes(sample, name, len(np.unique(x)), len(x)):
        return False
    return _is_banding(x, y) or (_agreement(sample, name, filled, same_value=True) >= DECIDES_VALUE)


def _only_shares_a_trend(sample: Sample, name: str) -> bool:
    """Whether the target wanders in some order of the rows, and its steps are not the column's.

    A cause of a wandering target, or its last value, is as close to it as a copy is.
    """
    rows = sample.training.rows
    serials = [(each,) for each in rows.table if sample.type_of(each) == "identifier"]
    for order in (np.arange(len(rows)), *(places_of(rows.table, by).argsort() for by in serials)):
        x, y = rows.table[name].to_numpy()[order], rows.y[order]
        x, y = ranks(x[~np.isnan(x)]), ranks(y[~np.isnan(x)])
        if np.diff(y).var() < WANDERS * y.var() and one_way_share(y) < 0.9:
            return rank_agreement(np.diff(x), np.diff(y)) < DECIDES_STEPS
    return False


def _is_banding(x: Array, y: Array) -> bool:
    """Whether each value of `x` stands for its own range of `y`, cut with no gap between ranges.

    A cause with a large effect also separates the target, but it leaves gaps.
    """
    order = np.argsort(y, kind="stable")
    changes = np.diff(x[order]) != 0
    counts = np.unique(x, return_counts=True)[1]
    if changes.sum() != len(counts) - 1 or len(x) - counts.max() < 2 * FEWEST_ROWS_A_SIDE:
        return False
    steps = np.diff(y[order])
    return bool(steps.any() and np.median(steps[changes]) <= 20 * np.median(steps[steps > 0]))


def telling_blanks(sample: Sample) -> Iterator[Suspicion]:
    """A column that is filled in for one outcome and left blank for the other."""
    if sample.blanks.empty:
        return
    target, y = sample.target, sample.training.rows.y
    graded = y.astype(int) if target.classes else ranks(y)
    for name in sample.blanks:
        blank = sample.blanks[name].to_numpy()
        if min(blank.sum(), (~blank).sum()) < FEWEST_ROWS_A_SIDE:
            continue
        if target.classes:
            how = _class_told_by(blank, graded, target.classes)
        else:
            how = _values_told_by(blank, graded)
        if how:
            observation = f"Whether '{name}' is blank all but gives '{target.name}' away: {how}."
            yield Suspicion("leak_blank", [name], observation)


def _class_told_by(blank: Array, y: Array, classes: list[str]) -> str | None:
    counts = np.bincount(y, minlength=len(classes))
    blanks = np.bincount(y[blank], minlength=len(classes))
    shares, blank_share = counts / len(y), blank.mean()
    spread = np.maximum(shares * (1 - shares) * blank_share * (1 - blank_share), 1e-300)
    explained = (blanks / len(y) - shares * blank_share) ** 2 / spread
    if len(classes) > 4:
        # Telling one small class among many is far from giving the target away.
        explained[shares < 0.25] = 0
    told = int(explained.argmax())
    if explained[told] < BLANK_DECIDES_CLASS:
        return None
    others = (blank.sum() - blanks[told]) / (len(y) - counts[told])
    return (
        f"it is blank in {blanks[told] / counts[told]:.0%} of the rows of class "
        f"'{classes[told]}' and in {others:.0%} of the others"
    )


def _values_told_by(blank: Array, y_ranks: Array) -> str | None:
    # Twice the area under the ROC curve, less one.
    separation = 2 * (y_ranks[blank].mean() - y_ranks[~blank].mean()) / len(blank)
    if abs(separation) < BLANK_SEPARATES_VALUES or not 0.02 <= blank.mean() <= 0.98:
        return None
    return f"the blank rows hold the {'highest' if separation > 0 else 'lowest'} values"


def row_counters(sample: Sample) -> Iterator[Suspicion]:
    """A number that counts along a file which is sorted by the target."""
    if sample.training.splitter.ordered or not is_sorted_by_target(sample):
        return
    for name in sample.features("number"):
        values = sample.values(name)
        is_count = (values % 1 == 0).all() and len(np.unique(values)) >= 0.95 * len(values)
        if is_count and follows_file_order(sample, name):
            observation = (
                f"'{name}' runs along the file like a row number, "
                f"and the file is sorted by '{sample.target.name}'."
            )
            yield Suspicion("leak_row_order", [name], observation)
