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

COMBINATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "'{}' - '{}'": np.subtract,
    "the distance between '{}' and '{}'": lambda a, b: np.abs(a - b),
    "'{}' / '{}'": np.divide,
    "'{}' + '{}'": np.add,
    "'{}' × '{}'": np.multiply,
}
FOR_DATES = 2
MOST_COLUMNS, MOST_PAIRS, MOST_CHECKED = 1_000, 600, 40
SCREENED_ROWS = 300
FEWEST_HITS = 30
# An error inside a cut outweighs this many hits.
ERROR_PRICE = 8
# Beyond a sharp edge, the class has at most this share of the nearest rows, and the rest of it
# lies on average at least this far along the remaining rows.
SHARE_BEYOND, SPREAD_BEYOND = 0.6, 0.3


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
                yield Condition("leak_value", [name], text, holds, label, may_be_measured=True)


def cuts_of_two(cases: Cases, names: list[str]) -> Iterator[Condition]:
    """An end less a start, an amount paid beside an amount billed."""
    for kind, forms in (("datetime", [*COMBINATIONS][:FOR_DATES]), ("number", [*COMBINATIONS])):
        alike = [name for name in names if cases.sample.type_of(name) == kind][:MOST_COLUMNS]
        if len(alike) > 1:
            for label in cases.large_classes:
                yield from _compared(cases, label, alike, forms)


def _compared(cases: Cases, label: int, names: list[str], forms: list[str]) -> Iterator[Condition]:
    matrix = np.array([cases.values(name) for name in names])
    rows, is_class = _screened(cases, label)
    screened, are_dates = matrix[:, rows], cases.sample.type_of(names[0]) == "datetime"
    later, earlier = _likeliest_pairs(screened, is_class)
    for form in forms:
        scores = _combined(form, screened[later], screened[earlier])
        for at, sign in _promising(cases, label, scores, is_class):
            first, second = matrix[later[at]], matrix[earlier[at]]
            score = sign * _combined(form, first, second)
            # Two columns that move as one are a single thing, recorded twice.
            known = np.isfinite(score) & (cases.y != label)
            are_twins = are_dates or rank_agreement(first[known], second[known]) > 0.7
            holds = _beyond_sharp_edge(cases, label, score, len(names) ** 2, are_twins)
            if holds is not None:
                pair = [names[later[at]], names[earlier[at]]]
                edge = number(sign * score[holds].min()) + " days" * are_dates
                text = _worded(form.format(*pair), sign, edge)
                yield Condition("leak_pair", pair, text, holds, label, may_be_measured=True)


def _combined(form: str, first: Array, second: Array) -> Array:
    with np.errstate(all="ignore"):
        combined = COMBINATIONS[form](first, second)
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
    cases: Cases, label: int, score: Array, choices: int, may_lie_apart: bool
) -> Array | None:
    """The rows above a cut that settles the class and is no measurement's tail, if there is one."""
    order = np.argsort(-score)[: np.isfinite(score).sum()]
    ordered, is_class = score[order], cases.y[order] == label
    cuts = np.flatnonzero(np.diff(ordered)) + 1
    if not len(cuts):
        return None
    cut = cuts[np.where(is_class, 1, -ERROR_PRICE).cumsum()[cuts - 1].argmax()]
    holds = score >= ordered[cut - 1]
    if cut < FEWEST_HITS or cases.class_settled({label: holds}, choices) is None:
        return None
    rest, left = ordered[cut:], is_class[cut:]
    reach = max(15, len(order) // 50)
    if len(rest) < reach or left[rest >= rest[reach - 1]].mean() > SHARE_BEYOND:
        return None
    if left.any() and ranks(-rest)[left].mean() < SPREAD_BEYOND * len(rest):
        return None
    spans = ordered[:-reach] - ordered[reach:]
    is_apart = spans[min(cut - reach // 2, len(spans) - 1)] > 3 * np.median(spans)
    is_cluster = left.sum() < 3 and is_apart and not may_lie_apart
    return None if is_cluster else holds
