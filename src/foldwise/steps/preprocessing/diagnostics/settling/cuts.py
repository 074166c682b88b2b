"""A cut in a number, or in a comparison of two, beyond which all rows are of one class.

The far end of any good measurement is pure too. There the class thins out by degrees, or lies
apart as a cluster of its own. A leak ends at a sharp edge.
"""

from collections.abc import Callable, Iterator

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.wording import cell_text, number
from foldwise.steps.preprocessing.diagnostics.association import rank_agreement
from foldwise.steps.preprocessing.diagnostics.sample import ranks
from foldwise.steps.preprocessing.diagnostics.settling.cases import ERRORS, Cases, Condition

Forms = dict[str, Callable[[Array, Array], Array]]
DIFFERENCES: Forms = {
    "'{}' - '{}'": np.subtract,
    "the distance between '{}' and '{}'": lambda a, b: np.abs(a - b),
}
# These make sense only for numbers that are never negative.
OF_AMOUNTS: Forms = {"'{}' / '{}'": np.divide, "'{}' + '{}'": np.add, "'{}' × '{}'": np.multiply}
MOST_COLUMNS, MOST_PAIRS, MOST_CHECKED = 1_000, 600, 40
SCREENED_ROWS = 300
# It takes this many rows to tell a sharp edge from a lucky one.
FEWEST_HITS, FEWEST_ROWS = 50, 200
# An error inside a cut outweighs this many hits.
ERROR_PRICE = 8
# Beyond a sharp edge, the class has at most this share of the nearest rows, unless it is common.
# The rest of it lies on average at least this far along the remaining rows.
SHARE_BEYOND, SPREAD_BEYOND = 0.45, 0.3


def cuts_of_one(cases: Cases, names: list[str]) -> Iterator[Condition]:
    # A target may well change for good at some time.
    split_by = cases.sample.training.splitter.split.by
    names = [name for name in names if cases.sample.is_ordered(name) and name not in split_by]
    if not names:
        return
    matrix = np.array([cases.values(name) for name in names])
    for label in cases.large_classes:
        rows, is_class = _screened(cases, label)
        for at, sign in _promising(cases, label, matrix[:, rows], is_class):
            name, score = names[at], sign * matrix[at]
            if (holds := _beyond_sharp_edge(cases, label, score, len(names), False)) is not None:
                edge = cases.cells(name)[holds].iloc[score[holds].argmin()]
                text = _worded(f"'{name}'", sign, cell_text(edge, cases.sample.type_of(name)))
                yield Condition(
                    cases, "leak_value", [name], text, holds, label, may_be_measured=True
                )


def cuts_of_two(cases: Cases, names: list[str]) -> Iterator[Condition]:
    """An end less a start, an amount paid beside an amount billed."""
    dates, numbers = (
        [name for name in names if cases.sample.type_of(name) == kind][:MOST_COLUMNS]
        for kind in ("datetime", "number")
    )
    amounts = [name for name in numbers if not (cases.values(name) < 0).any()]
    for alike, forms in ((dates, DIFFERENCES), (numbers, DIFFERENCES), (amounts, OF_AMOUNTS)):
        if len(alike) > 1:
            for label in cases.large_classes:
                yield from _compared(cases, label, alike, forms)


def _compared(cases: Cases, label: int, names: list[str], forms: Forms) -> Iterator[Condition]:
    matrix = np.array([cases.values(name) for name in names])
    rows, is_class = _screened(cases, label)
    screened, are_dates = matrix[:, rows], cases.sample.type_of(names[0]) == "datetime"
    later, earlier = _likeliest_pairs(screened, is_class)
    for form, combine in forms.items():
        scores = _finite(combine, screened[later], screened[earlier])
        for at, sign in _promising(cases, label, scores, is_class):
            first, second = matrix[later[at]], matrix[earlier[at]]
            score = sign * _finite(combine, first, second)
            sides = (np.isfinite(score) & ((cases.y == label) == side) for side in (True, False))
            # Two columns that move as one in both classes are a single thing, recorded twice.
            are_twins = are_dates or all(rank_agreement(first[s], second[s]) > 0.6 for s in sides)
            holds = _beyond_sharp_edge(cases, label, score, len(names) ** 2, are_twins)
            if holds is not None:
                pair = [names[later[at]], names[earlier[at]]]
                edge = number(sign * score[holds].min()) + " days" * are_dates
                text = _worded(form.format(*pair), sign, edge)
                # Two measurements are not exactly equal in most of the other rows.
                equal = first[(first == second) & ~holds]
                is_change = bool(len(equal) > (~holds).sum() / 2 and len(np.unique(equal)) > 10)
                yield Condition(
                    cases, "leak_pair", pair, text, holds, label, is_change, not is_change
                )


def _finite(combine: Callable[[Array, Array], Array], first: Array, second: Array) -> Array:
    with np.errstate(all="ignore"):
        combined = combine(first, second)
    return np.where(np.isfinite(combined), combined, np.nan)


def _worded(subject: str, sign: int, edge: str) -> str:
    return f"{subject} is at {'least' if sign > 0 else 'most'} {edge}"


def _screened(cases: Cases, label: int) -> tuple[Array, Array]:
    """A few rows of the class and of the others, and which are which."""
    sides = (cases.y == label, cases.y != label)
    rows = np.concatenate([np.flatnonzero(side)[:SCREENED_ROWS] for side in sides])
    return rows, cases.y[rows] == label


def _likeliest_pairs(matrix: Array, is_class: Array) -> tuple[Array, Array]:
    """All pairs, or those that explain the class best, by least squares, beyond their parts."""
    later, earlier = np.tril_indices(len(matrix), -1)
    if len(later) <= MOST_PAIRS:
        return later, earlier
    graded = np.array([ranks(np.nan_to_num(row)) for row in (*matrix, is_class)])
    with np.errstate(all="ignore"):
        alike = np.corrcoef(graded)
        a, b, overlap = alike[-1, later], alike[-1, earlier], alike[later, earlier]
        gains = (a**2 + b**2 - 2 * a * b * overlap) / (1 - overlap**2) - np.maximum(a**2, b**2)
    best = np.argsort(-np.nan_to_num(gains), kind="stable")[:MOST_PAIRS]
    return later[best], earlier[best]


def _promising(cases: Cases, label: int, scores: Array, is_class: Array) -> list[tuple[int, int]]:
    """The scores, with a sign, in which much of the class lies beyond nearly all other rows."""
    others = int((~is_class).sum())
    if not others:
        return []
    strays = min(int(2 * ERRORS * cases.sizes[label] / len(cases.y) * others) + 1, others - 1)
    parts = []
    for sign in (1, -1):
        edge = -np.partition(-sign * scores[:, ~is_class], strays, axis=1)[:, strays, None]
        parts.append((sign * scores[:, is_class] > edge).mean(axis=1))
    best = np.argsort(-(part := np.concatenate(parts)), kind="stable")[:MOST_CHECKED]
    best = best[part[best] >= 0.8 * cases.needed[label] / cases.sizes[label]]
    return [(int(at % len(scores)), 1 if at < len(scores) else -1) for at in best]


def _beyond_sharp_edge(
    cases: Cases, label: int, score: Array, choices: int, are_twins: bool
) -> Array | None:
    """The rows above a cut that settles the class and is no measurement's tail, if there is one."""
    order = np.argsort(-score)[: np.isfinite(score).sum()]
    ordered, is_class = score[order], cases.y[order] == label
    cuts = np.flatnonzero(np.diff(ordered)) + 1
    if not len(cuts):
        return None
    cut = cuts[np.where(is_class, 1, -ERROR_PRICE).cumsum()[cuts - 1].argmax()]
    holds: Array = score >= ordered[cut - 1]
    inside, rest, left = ordered[:cut], ordered[cut:], is_class[cut:]
    reach = max(10, len(order) // 100)
    if len(rest) < reach or cases.class_settled({label: holds}, choices) is None:
        return None
    most = max(SHARE_BEYOND, cases.shares[label] - 0.05)
    if any(left[rest >= rest[:nearest][-1]].mean() > most for nearest in (reach, 3 * reach)):
        return None
    if left.any() and ranks(-rest)[left].mean() < SPREAD_BEYOND * len(rest):
        return None
    if are_twins or rest[0] == rest[reach - 1] or inside[-1] == inside[-reach:][0]:
        return holds
    is_dense = _starts_dense(rest) or _starts_dense(inside[::-1])
    return holds if is_dense and cut >= FEWEST_HITS and len(order) >= FEWEST_ROWS else None


def _starts_dense(ordered: Array) -> bool:
    """Whether the first values lie about as close together as is usual: a cluster's do not."""
    reach = max(10, len(ordered) // 25)
    spans = np.abs(ordered[reach:] - ordered[:-reach])
    return bool(len(spans) and spans[0] <= 2 * np.median(spans))
