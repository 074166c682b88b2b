"""A file that is sorted by its target."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.steps.preprocessing.diagnostics.association import neighbour_agreement, rank_agreement
from foldwise.steps.preprocessing.diagnostics.sample import Sample


def is_sorted_by_target(sample: Sample) -> bool:
    if not sample.target.classes:
        return rank_agreement(sample.row_numbers, sample.y) >= 0.95
    agreement = neighbour_agreement(
        sample.row_numbers, sample.y, sample.units, classes=True, same_value=False
    )
    return agreement >= 0.9


def follows_file_order(sample: Sample, name: str) -> bool:
    values = sample.values(name)
    filled = ~np.isnan(values)
    if filled.mean() < 0.9 or len(np.unique(values[filled])) < 3:
        return False
    if rank_agreement(sample.row_numbers[filled], values[filled]) >= 0.95:
        return True
    steps = np.diff(values[filled][np.argsort(sample.row_numbers[filled])])
    return bool((steps >= 0).all() or (steps <= 0).all())


def sorted_identifiers(sample: Sample) -> Iterator[Finding]:
    training = sample.training
    left_out = (name for name in sample.table if name not in training.features)
    names = [name for name in left_out if sample.type_of(name) == "identifier"]
    if names and is_sorted_by_target(sample):
        message = (
            f"The file is sorted by '{sample.target.name}', so an identifier could give it away. "
            f"These are left out, and should stay out: {listed(names)}."
        )
        yield Finding("sorted_by_target", "note", message, names)
