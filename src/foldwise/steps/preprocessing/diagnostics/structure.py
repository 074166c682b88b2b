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
from foldwise.steps.preprocessing.diagnostics.evidence import Evidence, ranks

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


def is_sorted_by_target(evidence: Evidence) -> bool:
    if not evidence.target.classes:
        return rank_agreement(evidence.row_numbers, evidence.y) >= 0.95
    agreement = neighbour_agreement(
        evidence.row_numbers, evidence.y, evidence.units, classes=True, same_value=False
    )
    return agreement >= 0.9


def follows_file_order(evidence: Evidence, name: str) -> bool:
    values = evidence.values(name)
    filled = ~np.isnan(values)
    if filled.mean() < 0.9 or len(np.unique(values[filled])) < 3:
        return False
    if rank_agreement(evidence.row_numbers[filled], values[filled]) >= 0.95:
        return True
    steps = np.diff(values[filled][np.argsort(evidence.row_numbers[filled])])
    return bool((steps >= 0).all() or (steps <= 0).all())


def sorted_identifiers(evidence: Evidence) -> Iterator[Finding]:
    training = evidence.training
    left_out = (name for name in evidence.table if name not in training.features)
    names = [name for name in left_out if evidence.type_of(name) == "identifier"]
    if names and is_sorted_by_target(evidence):
        message = (
            f"The file is sorted by '{evidence.target.name}', so an identifier could give it away. "
            f"These are left out, and should stay out: {listed(names)}."
        )
        yield Finding("sorted_by_target", "note", message, names)


def repeated_entities(evidence: Evidence) -> Iterator[Finding]:
    """A column with many repeated values that is named like an entity, or whose rows are alike."""
    training = evidence.training
    if training.splitter.group:
        return
    table = training.rows.table
    names = [name for name in table if _could_name_entities(evidence, name)]
    names.sort(key=lambda name: (not ENTITY_NAME.search(name), evidence.is_ordered(name)))
    for name in names[:MOST_CANDIDATES]:
        counts = table[name].value_counts()
        repeated = counts[counts > 1]
        if len(repeated) < FEWEST_ENTITIES or repeated.sum() < len(table) / 2:
            continue
        if counts.iloc[0] > len(table) / 5:
            continue
        named = evidence.type_of(name) == "identifier" or ENTITY_NAME.search(name)
        if named or _rows_are_alike(evidence, name):
            message = (
                f"'{name}' has {len(counts):,} values with about {counts.mean():.0f} rows each. "
                "If the model is meant for ones that it has not seen, the scores are too "
                f"hopeful: add --group {shlex.quote(name)}."
            )
            yield Finding("suggest_group", "warning", message, [name])


def _could_name_entities(evidence: Evidence, name: str) -> bool:
    if evidence.type_of(name) == "number":
        return not (evidence.table[name].to_numpy() % 1 > 0).any()
    return evidence.type_of(name) in ("category", "text", "identifier")


def _rows_are_alike(evidence: Evidence, name: str) -> bool:
    """Whether rows with one value of `name` agree on most of the target and the measurements."""
    rows = evidence.training.rows
    entities = pd.factorize(rows.table[name])[0]
    # Whole entities are taken, since a sample of rows would seldom hold two of the same.
    chosen = np.flatnonzero(
        (entities >= 0) & (entities % (len(rows) // MOST_ROWS_COMPARED + 1) == 0)
    )
    chosen = np.random.default_rng(0).permutation(chosen)
    others = [other for other in evidence.features("number") if other != name]
    compared = [(rows.y, bool(evidence.target.classes))]
    compared += [(rows.table[other].to_numpy(), False) for other in others[:MOST_COLUMNS_COMPARED]]
    alike = []
    for values, classes in compared:
        filled = chosen[pd.notna(values[chosen])]
        graded = values[filled] if classes else ranks(values[filled])
        agreement = neighbour_agreement(
            entities[filled], graded, filled, classes=classes, same_value=True
        )
        if agreement >= ALIKE and evidence.is_ordered(name):
            # What merely rises with a number shows that it measures, and not that it names.
            agreement -= rank_agreement(rows.table[name].to_numpy()[filled], graded)
        alike.append(agreement >= ALIKE)
    many_labels = entities.max() >= 2 * FEWEST_ENTITIES and not evidence.is_ordered(name)
    return sum(alike) > len(alike) / 2 or bool(alike[0] and many_labels)


def rows_in_time_order(evidence: Evidence) -> Iterator[Finding]:
    """A date or a year that the file follows, or a date that the target moves with."""
    if evidence.training.splitter.ordered:
        return
    dates = [name for name in evidence.table if evidence.type_of(name) == "datetime"]
    for name in dates + [name for name in evidence.table if _is_year(evidence, name)]:
        if follows_file_order(evidence, name):
            observation = f"The rows are in the order of '{name}'."
        elif name in dates and _target_moves_with(evidence, name):
            observation = f"'{evidence.target.name}' changes with '{name}'."
        else:
            continue
        message = (
            f"{observation} If the model is meant for later rows, a random split lets it see the "
            f"future and the scores are too hopeful: add --time {shlex.quote(name)}."
        )
        yield Finding("suggest_time", "warning", message, [name])
        return


def _is_year(evidence: Evidence, name: str) -> bool:
    if evidence.type_of(name) != "number" or not YEAR_NAME.search(name):
        return False
    return bool(evidence.table[name].dropna().between(1800, 2200).all())


def _target_moves_with(evidence: Evidence, name: str) -> bool:
    if len(evidence.target.classes) > 2:
        return False
    filled = ~np.isnan(evidence.values(name))
    explained = rank_agreement(evidence.values(name)[filled], evidence.y[filled])
    return explained >= 0.05 and fit_beats_chance(1 - explained, filled.sum(), choices=1)
