"""Which rows a model has met, as hashes, so that a later model can be compared with it fairly."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO, Self

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError
from foldwise.core.rows import Rows
from foldwise.runtime.cells import ColumnSpec, typed_cells
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.data.hashing import row_hashes
from foldwise.steps.data.sides import labelled_hashes

FORMAT_VERSION = 1
HASHES = ("trained", "held_out", "features_trained", "units_trained")


@dataclass(frozen=True)
class Exposure:
    """What one evaluated model trained on, and what else its data held.

    `trained` and `held_out` hash whole rows: `columns` and the target, once for each copy.
    `features_trained` hashes the `features` alone, but for repeats that are natural to the table.
    `units_trained` hashes the `unit` column: group, else id. Times are in `time`'s units.
    """

    columns: list[ColumnSpec]
    features: list[str]
    unit: str | None
    time: str | None
    trained: Array
    held_out: Array
    features_trained: Array
    units_trained: Array
    trained_until: float | None
    seen_until: float | None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        training, holdout = dataset.training, dataset.holdout
        rows, features, keys = training.rows, training.features, training.splitter.row_keys
        unit, time = keys.unit, keys.time
        if unit not in holdout.table:  # a --test file need not have the id
            unit = None
        names = list(dict.fromkeys([*features, *filter(None, (unit, time))]))
        alike = [row_hashes(side.table, features) for side in (rows, holdout)]
        pairs = pd.DataFrame(
            {"alike": np.concatenate(alike), "unit": np.concatenate([rows.units, holdout.units])}
        ).drop_duplicates()
        natural = pairs["alike"][pairs["alike"].duplicated()].to_numpy()
        named = rows.table[rows.table[unit].notna()] if unit else rows.table.iloc[:0]
        return cls(
            # The time of a forecast is no column of the table.
            columns=[training.columns.get(name, ColumnSpec(name, "number")) for name in names],
            features=features,
            unit=unit,
            time=time,
            trained=labelled_hashes(rows, names, training.target),
            held_out=labelled_hashes(holdout, names, training.target),
            features_trained=np.setdiff1d(alike[0], natural),
            units_trained=np.unique(row_hashes(named, [unit] if unit else [])),
            trained_until=float(_times(rows, time).max()) if time else None,
            seen_until=_last_time([rows, holdout], time) if time else None,
        )

    def save(self, path: Path) -> None:
        facts = {name: value for name, value in vars(self).items() if name not in HASHES}
        facts |= {"format": FORMAT_VERSION, "columns": [asdict(spec) for spec in self.columns]}
        np.savez(path, facts=json.dumps(facts), **{name: getattr(self, name) for name in HASHES})

    @classmethod
    def load(cls, file: Path | IO[bytes]) -> Self:
        with np.load(file) as stored:
            facts = json.loads(str(stored["facts"]))
            if facts.pop("format") > FORMAT_VERSION:
                raise InputError("It was logged by a newer foldwise.", "Upgrade foldwise.")
            facts["columns"] = [ColumnSpec.from_dict(spec) for spec in facts["columns"]]
            return cls(**facts, **{name: stored[name] for name in HASHES})

    def meet(self, dataset: Dataset) -> Novelty:
        """Find which of today's rows are new to the model. Today's data has all of `columns`."""
        rows, holdout = (
            typed_as(self.columns, s, dataset) for s in (dataset.training.rows, dataset.holdout)
        )
        names = [spec.name for spec in self.columns]
        ours, held = (labelled_hashes(s, names, dataset.training.target) for s in (rows, holdout))
        today = np.concatenate([ours, held])

        # Equal rows are interchangeable: of n copies today, n - k are new to a model that saw k.
        spare = _copies(held, today) - _copies(held, self.trained)
        known = pd.Series(held).groupby(held).cumcount().to_numpy() >= spare
        known |= np.isin(row_hashes(holdout.table, self.features), self.features_trained)
        if self.unit:
            known |= np.isin(row_hashes(holdout.table, [self.unit]), self.units_trained)
        if self.time and self.trained_until is not None:
            known |= _times(holdout, self.time) <= self.trained_until
        # One known row gives away its whole group, even if the model knew of no groups.
        fair = ~np.isin(holdout.units, holdout.units[known])

        is_new = _copies(today, today) > _copies(today, np.append(self.trained, self.held_out))
        # A row that repeated a held-out one was in the model's data, though on neither side.
        alike = np.concatenate([row_hashes(s.table, self.features) for s in (rows, holdout)])
        was_held, was_trained = (np.isin(today, side) for side in (self.held_out, self.trained))
        is_new &= ~np.isin(alike, np.setdiff1d(alike[was_held], alike[was_trained]))
        newer = bool(is_new.any())
        if self.time and self.seen_until is not None:
            newer &= _last_time([rows, holdout], self.time) >= self.seen_until
        return Novelty(fair, newer)


@dataclass(frozen=True)
class Novelty:
    """`fair` marks the rows of today's hold-out that are new to the earlier model. `newer` says
    that today's data has rows that its data had not."""

    fair: Array
    newer: bool


def typed_as(columns: list[ColumnSpec], rows: Rows, dataset: Dataset) -> Rows:
    """Some of today's rows with only these columns, each of the type that it had earlier."""
    now = dataset.training.columns
    table = rows.table[[spec.name for spec in columns]]
    for spec in columns:
        if now.get(spec.name, spec).type != spec.type:
            table[spec.name] = typed_cells(table[spec.name], spec)
    return replace(rows, table=table)


def _copies(hashes: Array, among: Array) -> Array:
    ordered = np.sort(among)
    return np.searchsorted(ordered, hashes, "right") - np.searchsorted(ordered, hashes, "left")


def _times(rows: Rows, time: str) -> Array:
    values = rows.table[time].to_numpy()
    return np.asarray(values.view(np.int64) if values.dtype.kind == "M" else values, dtype=float)


def _last_time(sides: list[Rows], time: str) -> float:
    return max(float(_times(side, time).max()) for side in sides)
