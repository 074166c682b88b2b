"""Values, blanks and pairs of values that occur with one class only."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.wording import cell_text
from foldwise.steps.preprocessing.diagnostics.settling.cases import Cases, Condition

# The part of some class that a value must hold to be judged alone; a measured number needs more.
PART_OF_A_LEVEL, PART_OF_A_NUMBER, FEW_NUMBERS = 0.05, 0.25, 5
SURPRISE_OF_A_LEVEL = 6.0
MOST_COMPARED, MOST_PAIRED_LEVELS, MOST_PAIRED_ROWS, MOST_PAIRS_CHECKED = 60, 500, 3_000, 5
BLANK, OTHER = 0, 1


@dataclass(frozen=True)
class Levels:
    """A column's common values as codes from 2 up, with a code for blanks and one for the rest."""

    name: str
    codes: Array
    count: int

    @classmethod
    def of(cls, cases: Cases, name: str) -> Levels:
        codes, values = pd.factorize(cases.values(name))
        is_measured = cases.sample.is_ordered(name) and len(values) > FEW_NUMBERS
        part = PART_OF_A_NUMBER if is_measured else PART_OF_A_LEVEL
        hits = _by_class(cases, codes + 1, len(values) + 1)[1:]
        is_common = (hits >= np.maximum(part * cases.sizes, 3)).any(axis=1)
        renumbered = np.append(np.where(is_common, is_common.cumsum() + OTHER, OTHER), BLANK)
        return cls(name, renumbered[codes], int(is_common.sum()) + 2)

    def described(self, cases: Cases, holds: Array) -> str:
        """The values that the rows hold, or else the ones that they do not."""
        inside, verb = np.unique(self.codes[holds]), "is"
        if OTHER in inside:
            inside, verb = np.setdiff1d(self.codes, inside), "is not"
        cells, kind = cases.cells(self.name), cases.sample.type_of(self.name)
        texts = [
            "blank" if code == BLANK else repr(cell_text(cells[self.codes == code].iloc[0], kind))
            for code in inside
        ]
        return f"'{self.name}' {verb} {' or '.join(texts[:4])}" + " and so on" * (len(texts) > 4)


def levels_of_one(cases: Cases, names: list[str]) -> Iterator[Condition]:
    """A status that copies the label in some rows, or a reason filled in for part of a class."""
    for name in names:
        levels = Levels.of(cases, name)
        if levels.count == 2 and levels.codes.all():
            continue
        for state, holds in (
            ("filled in", levels.codes != BLANK),
            ("blank", levels.codes == BLANK),
        ):
            # A measurement may not apply to one small class, but seldom applies to it alone.
            label = cases.class_settled_by(holds, len(names), any_size=state == "filled in")
            if label is not None:
                yield Condition(
                    cases, "leak_blank", [name], f"'{name}' is {state}", holds, label, True
                )
        masks = _pure_levels(cases, levels.codes, levels.count)
        if (label := cases.class_settled(masks, len(names))) is not None:
            text = levels.described(cases, masks[label])
            is_certain = _spells_class(cases, name, masks[label], label)
            yield Condition(cases, "leak_value", [name], text, masks[label], label, is_certain)


def _spells_class(cases: Cases, name: str, holds: Array, label: int) -> bool:
    """Whether the cells hold the class's own name, and that is more than a yes or a number."""
    target = cases.sample.target
    if target.spec.type != "category" or cases.sample.type_of(name) != "category":
        return False
    word = target.classes[label].casefold()
    return len(word) > 3 and bool((cases.cells(name)[holds].str.casefold() == word).mean() > 0.5)


def changed_values(cases: Cases, names: list[str]) -> Iterator[Condition]:
    """Two columns of labels, such as a plan before and after, whose being equal tells a class."""
    names = [name for name in names if not cases.sample.is_ordered(name)][:MOST_COMPARED]
    if len(names) < 2:
        return
    codes = pd.factorize(pd.concat([cases.cells(name) for name in names]))[0]
    pairs = list(combinations(zip(names, codes.reshape(len(names), -1), strict=True), 2))
    for (first, before), (second, after) in pairs:
        filled = (before >= 0) & (after >= 0)
        if not (same := filled & (before == after)).any():
            continue
        for verb, holds in (("differs from", filled & ~same), ("equals", same)):
            if (label := cases.class_settled_by(holds, len(pairs))) is not None:
                text = f"'{first}' {verb} '{second}'"
                pair, is_change = [first, second], holds is not same
                yield Condition(cases, "leak_pair", pair, text, holds, label, is_change)


def levels_of_two(cases: Cases, names: list[str]) -> Iterator[Condition]:
    """Combinations of two columns' values. All pairs are counted at once, and the best checked."""
    columns, total = [], 0
    for name in names[:MOST_PAIRED_LEVELS]:
        levels = Levels.of(cases, name)
        if np.ptp(levels.codes) and (total := total + levels.count) <= MOST_PAIRED_LEVELS:
            columns.append(levels)
    if len(columns) < 2:
        return
    starts = np.cumsum([0, *(levels.count for levels in columns)])
    codes = np.column_stack([levels.codes for levels in columns]) + starts[:-1]
    for label in cases.large_classes:
        sides = (codes[side][:MOST_PAIRED_ROWS] for side in (cases.y == label, cases.y != label))
        inside, outside = (_joint_shares(side, starts[-1]) for side in sides)
        pure = inside * ((inside >= PART_OF_A_LEVEL) & (outside <= 0.1 * inside))
        parts = np.add.reduceat(np.add.reduceat(pure, starts[:-1]), starts[:-1], axis=1)
        best = np.argsort(-np.triu(parts, 1), axis=None, kind="stable")[:MOST_PAIRS_CHECKED]
        for i, j in zip(*np.unravel_index(best, parts.shape), strict=True):
            first, second = columns[i], columns[j]
            cells = first.codes * second.count + second.codes
            holds = _pure_levels(cases, cells, first.count * second.count).get(label)
            if i < j and holds is not None and _settles_half(cases, holds, label, total**2):
                pair = [first.name, second.name]
                text = f"'{first.name}' and '{second.name}' hold certain pairs of values"
                if len(np.unique(cells[holds])) == 1:
                    text = " and ".join(each.described(cases, holds) for each in (first, second))
                yield Condition(cases, "leak_pair", pair, text, holds, label, may_be_measured=True)


def _settles_half(cases: Cases, holds: Array, label: int, choices: int) -> bool:
    """Among so many combinations, a smaller part can be pure by the strength of two causes."""
    is_large = holds.sum() >= max(cases.sizes[label] / 2, 50)
    return bool(is_large and cases.class_settled({label: holds}, choices) is not None)


def _joint_shares(codes: Array, count: int) -> Array:
    """The share of the rows that hold each pair of levels."""
    indicators = np.zeros((len(codes), count), dtype=np.float32)
    np.put_along_axis(indicators, codes, 1, axis=1)
    return np.asarray(indicators.T @ indicators / max(len(codes), 1))


def _by_class(cases: Cases, codes: Array, count: int) -> Array:
    classes = len(cases.sizes)
    return np.bincount(codes * classes + cases.y, minlength=count * classes).reshape(-1, classes)


def _pure_levels(cases: Cases, codes: Array, count: int) -> dict[int, Array]:
    """For each class that has any, the rows whose code occurs with that class only."""
    hits = _by_class(cases, codes, count)
    is_pure = cases.is_pure(hits, hits.sum(axis=1, keepdims=True), SURPRISE_OF_A_LEVEL)
    is_pure &= hits >= PART_OF_A_LEVEL * cases.sizes
    return {int(label): is_pure[codes, label] for label in np.flatnonzero(is_pure.any(axis=0))}
