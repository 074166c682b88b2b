"""A run's out-of-fold predictions as they are logged, and two runs' set side by side."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError
from foldwise.core.metrics import Answers
from foldwise.result import Modelled
from foldwise.steps.data.sides import labelled_hashes
from foldwise.steps.evaluation.predicted import Predicted

FORMAT_VERSION = 1
KEY_PREFIX = "key_"


@dataclass(frozen=True)
class OutOfFold:
    """The winner's answers for the training rows that the folds scored.

    `keys` holds ways to know a row in another run: "cells" hashes the whole row, "id" its id and
    time, and "place" is its place in the file. Rows of one of the `blocks` are resampled together.
    """

    answers: Answers
    classes: list[str]
    keys: dict[str, Array]
    blocks: Array
    ordered: bool

    @classmethod
    def of(cls, modelled: Modelled) -> Self:
        training, model = modelled.dataset.training, modelled.model
        splitter, target = training.splitter, training.target
        predicted = Predicted.out_of_fold(model, training, modelled.leaderboard)
        rows = predicted.rows
        keys = {"cells": labelled_hashes(rows, list(rows.table), target)}
        if (key := modelled.dataset.problem.id) in rows.table:
            named = list(dict.fromkeys(filter(None, [key, splitter.row_keys.time])))
            keys["id"] = labelled_hashes(rows, named, target)
        keys["place"] = rows.table.index.to_numpy()
        return cls(
            predicted.answers, model.classes, keys, predicted.resampler.block, splitter.ordered
        )

    def save(self, path: Path) -> None:
        facts = {"format": FORMAT_VERSION, "classes": self.classes, "ordered": self.ordered}
        facts["positive"] = self.answers.positive
        arrays = {name: v for name, v in vars(self.answers).items() if isinstance(v, np.ndarray)}
        arrays |= {KEY_PREFIX + name: key for name, key in self.keys.items()}
        arrays["blocks"] = self.blocks
        if self.answers.weight is not None and (self.answers.weight == 1).all():
            del arrays["weight"]
        small: dict[str, Any] = {
            name: array.astype(np.int32) if array.dtype == np.int64 else array
            for name, array in arrays.items()
        }
        np.savez(path, facts=json.dumps(facts), **small)

    @classmethod
    def load(cls, file: Path | IO[bytes]) -> Self:
        with np.load(file) as stored:
            arrays = dict(stored)
        facts = json.loads(str(arrays.pop("facts")))
        if facts["format"] > FORMAT_VERSION:
            raise InputError("The run was logged by a newer foldwise.", "Upgrade foldwise.")
        names = [name for name in arrays if name.startswith(KEY_PREFIX)]
        keys = {name.removeprefix(KEY_PREFIX): arrays.pop(name) for name in names}
        blocks = arrays.pop("blocks")
        answers = Answers(positive=facts["positive"], **arrays)
        return cls(answers, facts["classes"], keys, blocks, facts["ordered"])

    def truth(self) -> Array:
        """Each row's target, as written."""
        return np.array(self.classes)[self.answers.y] if self.classes else self.answers.y


def shared_rows(first: OutOfFold, second: OutOfFold) -> tuple[Array, Array]:
    """The positions, in each, of the rows that both predicted, by the key that finds the most."""
    best = np.arange(0), np.arange(0)
    for name in [name for name in second.keys if name in first.keys]:
        _, ours, theirs = np.intersect1d(
            _distinct(first.keys[name]), _distinct(second.keys[name]), True, return_indices=True
        )
        # Where a single target differs, the places are not those of the same rows.
        if len(ours) > len(best[0]) and (first.truth()[ours] == second.truth()[theirs]).all():
            order = np.argsort(theirs)
            best = ours[order], theirs[order]
    return best


def _distinct(keys: Array) -> Array:
    """Equal rows pair up in turn: the second copy in one run with the second in the other."""
    copy = pd.Series(keys).groupby(keys).cumcount().to_numpy()
    return np.asarray(pd.util.hash_pandas_object(pd.DataFrame({0: keys, 1: copy}), index=False))


def in_classes(answers: Answers, known: list[str], classes: list[str]) -> Answers:
    """Answers about the `known` classes, restated over `classes`, which holds them all."""
    if not classes:
        return answers
    places = np.array([classes.index(label) for label in known])
    probabilities = np.zeros((len(answers.y), len(classes)))
    probabilities[:, places] = answers.predicted
    return replace(answers, predicted=probabilities, decided=places[answers.named])
