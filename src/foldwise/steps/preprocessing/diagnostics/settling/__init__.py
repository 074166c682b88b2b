"""A word, or one or two columns, that settle a large part of a class without error.

A strong measurement can do that too, as a mushroom's smell does. It differs from a leak in that
the other columns tell the same rows apart nearly as well.
"""

from collections.abc import Iterator

import numpy as np

from foldwise.core.metrics.ranking import ranked_counts, roc_area
from foldwise.steps.preprocessing.diagnostics.sample import Sample
from foldwise.steps.preprocessing.diagnostics.settling.cases import Cases, Condition
from foldwise.steps.preprocessing.diagnostics.settling.cuts import cuts_of_one, cuts_of_two
from foldwise.steps.preprocessing.diagnostics.settling.levels import (
    changed_values,
    levels_of_one,
    levels_of_two,
)
from foldwise.steps.preprocessing.diagnostics.settling.words import words
from foldwise.steps.preprocessing.diagnostics.suspicion import Suspicion

__all__ = ["settled_classes"]

SEARCHES = (words, levels_of_one, cuts_of_one, changed_values, cuts_of_two, levels_of_two)
# The ROC AUC from which the other columns bear a condition out.
CORROBORATED = 0.96
MOST_CHECKED = 8
ROWS_A_SIDE = 500


def settled_classes(sample: Sample, explained: set[str]) -> Iterator[Suspicion]:
    """`explained` are the columns that are already suspected."""
    if not sample.target.classes:
        return
    cases, found = Cases(sample), list[Condition]()
    names = [name for name in sample.training.features if name not in explained]
    for search in SEARCHES:
        for condition in list(search(cases, names)):
            if all(name in names for name in condition.columns):
                found.append(condition)
                names = [name for name in names if name not in condition.columns]

    # Two leaks would bear each other out, so only what may be measured is a witness.
    witnesses = names + [name for each in found if each.may_be_measured for name in each.columns]
    for position, condition in enumerate(found):
        others = [name for name in witnesses if name not in condition.columns]
        if not condition.is_certain and (
            position >= MOST_CHECKED or _is_corroborated(condition, others)
        ):
            continue
        witnesses = others
        yield Suspicion(condition.code, condition.columns, _observation(condition))


def _is_corroborated(condition: Condition, others: list[str]) -> bool:
    """Whether a small forest on the `others` tells the settled rows from the other classes."""
    from sklearn.ensemble import ExtraTreesRegressor

    if not others:
        return False
    cases = condition.cases
    is_class = cases.y == condition.label
    sides = (condition.holds & is_class, ~is_class)
    rows = np.concatenate([np.flatnonzero(side)[:ROWS_A_SIDE] for side in sides])
    matrix = np.column_stack([cases.values(name)[rows] for name in others])
    # Ranks suit any scale, and put blanks last.
    matrix = np.column_stack([np.unique(column, return_inverse=True)[1] for column in matrix.T])
    forest = ExtraTreesRegressor(
        50, max_features=min(len(others), 30), bootstrap=True, oob_score=True, random_state=0
    )
    scores = forest.fit(matrix, is_class[rows]).oob_prediction_
    _, positives, negatives = ranked_counts(is_class[rows], scores, np.ones(len(rows)))
    return bool(roc_area(positives, negatives) >= CORROBORATED)


def _observation(condition: Condition) -> str:
    is_class, target = condition.cases.y == condition.label, condition.cases.sample.target
    always = "always" if is_class[condition.holds].all() else "all but always"
    return (
        f"Where {condition.text}, '{target.name}' is {always} '{target.classes[condition.label]}', "
        f"and that settles {condition.holds[is_class].mean():.0%} of the class."
    )
