"""How the rows hang together: sorted by the target, repeated for an entity, or following time."""

import re
import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.steps.preprocessing.diagnostics.association import (
    fit_beats_chance,
    neighbour_agreement,
    rank_agreement,
)
from foldwise.steps.preprocessing.diagnostics.sample import Sample, ranks

ENTITY_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|key|patient|subject|customer|client|user|account|session|device|group))$"
    r"|[a-z]I[dD]$|[^\x00-\x7f]ID$|番号$"
)
YEAR_NAME = re.compile(r"(?i)year|(?:^|[\W_])yr|年")
FEWEST_ENTITIES = 20
ALIKE = 0.5
MOST_CANDIDATES = 60
MOST_ROWS_COMPARED = 4_000
MOST_COLUMNS_COMPARED = 14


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


def repeated_entities(sample: Sample) -> Iterator[Finding]:
    """A column with many repeated values that is named like an entity, or whose rows are alike."""
    training = sample.training
    if training.splitter.split.kind == "group":
        return
    table = training.rows.table
    names = [name for name in table if _could_name_entities(sample, name)]
    names.sort(key=lambda name: (not ENTITY_NAME.search(name), sample.is_ordered(name)))
    for name in names[:MOST_CANDIDATES]:
        counts = table[name].value_counts()
        repeated = counts[counts > 1]
        if len(repeated) < FEWEST_ENTITIES or repeated.sum() < len(table) / 2:
            continue
        if counts.iloc[0] > len(table) / 5:
            continue
        named = sample.type_of(name) == "identifier" or ENTITY_NAME.search(name)
        if named or _rows_are_alike(sample, name):
            message = (
                f"'{name}' has {len(counts):,} values with about {counts.mean():.0f} rows each. "
                "If the model is meant for ones that it has not seen, the scores are too "
                f"hopeful: add --group {shlex.quote(name)}."
            )
            yield Finding("suggest_group", "warning", message, [name])


def _could_name_entities(sample: Sample, name: str) -> bool:
    if sample.type_of(name) == "number":
        return not (sample.table[name].to_numpy() % 1 > 0).any()
    return sample.type_of(name) in ("category", "text", "identifier")


def _rows_are_alike(sample: Sample, name: str) -> bool:
    """Whether rows with one value of `name` agree on most of the target and the measurements."""
    rows = sample.training.rows
    entities = pd.factorize(rows.table[name])[0]
    # Whole entities are taken, since a sample of rows would seldom hold two of the same.
    chosen = np.flatnonzero(
        (entities >= 0) & (entities % (len(rows) // MOST_ROWS_COMPARED + 1) == 0)
    )
    chosen = np.random.default_rng(0).permutation(chosen)
    others = [other for other in sample.features("number") if other != name]
    compared = [(rows.y, bool(sample.target.classes))]
    compared += [(rows.table[other].to_numpy(), False) for other in others[:MOST_COLUMNS_COMPARED]]
    alike = []
    for values, classes in compared:
        filled = chosen[pd.notna(values[chosen])]
        graded = values[filled] if classes else ranks(values[filled])
        agreement = neighbour_agreement(
            entities[filled], graded, filled, classes=classes, same_value=True
        )
        if agreement >= ALIKE and sample.is_ordered(name):
            # What merely rises with a number shows that it measures, and not that it names.
            agreement -= rank_agreement(rows.table[name].to_numpy()[filled], graded)
        alike.append(agreement >= ALIKE)
    many_labels = entities.max() >= 2 * FEWEST_ENTITIES and not sample.is_ordered(name)
    return sum(alike) > len(alike) / 2 or bool(alike[0] and many_labels)


def rows_in_time_order(sample: Sample) -> Iterator[Finding]:
    """A date or a year that the file follows, or a date that the target moves with."""
    if sample.training.splitter.ordered:
        return
    dates = [name for name in sample.table if sample.type_of(name) == "datetime"]
    for name in dates + [name for name in sample.table if _is_year(sample, name)]:
        if follows_file_order(sample, name):
            observation = f"The rows are in the order of '{name}'."
        elif name in dates and _target_moves_with(sample, name):
            observation = f"'{sample.target.name}' changes with '{name}'."
        else:
            continue
        message = (
            f"{observation} If the model is meant for later rows, a random split lets it see the "
            f"future and the scores are too hopeful: add --time {shlex.quote(name)}."
        )
        yield Finding("suggest_time", "warning", message, [name])
        return


def _is_year(sample: Sample, name: str) -> bool:
    if sample.type_of(name) != "number" or not YEAR_NAME.search(name):
        return False
    return bool(sample.table[name].dropna().between(1800, 2200).all())


def _target_moves_with(sample: Sample, name: str) -> bool:
    if len(sample.target.classes) > 2:
        return False
    filled = ~np.isnan(sample.values(name))
    explained = rank_agreement(sample.values(name)[filled], sample.y[filled])
    return explained >= 0.05 and fit_beats_chance(1 - explained, filled.sum(), choices=1)
