"""Classes and columns that have too few rows to appear in every fold."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.steps.preprocessing.diagnostics.sample import Sample

FEWEST_ROWS_OF_A_CLASS = 5


def rare_classes(sample: Sample) -> Iterator[Finding]:
    training, target = sample.training, sample.target
    if not target.classes:
        return
    counts = np.bincount(training.rows.y.astype(int), minlength=len(target.classes))
    needed = max(training.options.folds, FEWEST_ROWS_OF_A_CLASS)
    rare = [f"'{c}' ({n})" for c, n in zip(target.classes, counts, strict=True) if n < needed]
    if rare:
        message = (
            f"These classes have fewer than {needed} training rows: {listed(rare)}. They are kept "
            "and get a probability, but cannot be learned or scored well. Add rows of them, or "
            "merge them into another class."
        )
        yield Finding("rare_class", "warning", message, [target.name])


def columns_empty_in_a_fold(sample: Sample) -> Iterator[Finding]:
    sides = [side for fold in sample.training.folds for side in (fold.fit, fold.score)]
    masks = {name: sample.blanks[name].to_numpy() for name in sample.blanks}
    names = [name for name, blank in masks.items() if any(blank[side].all() for side in sides)]
    if names:
        message = (
            f"Blank in every row of at least one fold: {listed(names)}. The blanks are filled in "
            "as usual, but the scores say little about what these columns add."
        )
        yield Finding("empty_in_fold", "note", message, names)
