"""An indicator for each common word of a text."""

import re
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.encoders.base import ColumnEncoder, Feature, Matrix, Targets
from foldwise.runtime.ngrams import LONGEST_TEXT, marks, tokens_of

RAREST_WORD = 5


@dataclass(eq=False)
class Words(ColumnEncoder):
    """The `most` commonest words in the first `longest` characters of one column."""

    gives_measures: ClassVar[bool] = False
    column: int
    most: int
    longest: int = LONGEST_TEXT

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        tokens, name = tokens_of(rows, self.column, self.longest), rows.labelled[self.column]
        counts = np.bincount(rows.levels(self.column)[1], targets.weight)
        seen, words = np.flatnonzero(counts), list(tokens.vocabulary)
        rows_with = counts[seen] @ marks(*tokens.of_values(seen), (len(seen), len(words)))
        useful = np.flatnonzero((rows_with >= RAREST_WORD) & (rows_with < counts.sum()))
        ranked = sorted((-rows_with[j], words[j]) for j in useful if re.match(r"\w", words[j]))
        self.words = np.array([word for _, word in ranked[: self.most]], dtype=str)
        return self.transform(rows), [Feature(f"{name} has '{w}'", (name,)) for w in self.words]

    def transform(self, rows: Columnar) -> Matrix:
        tokens = tokens_of(rows, self.column, self.longest)
        # The last slot takes the other words.
        slots = np.full(len(tokens.vocabulary), len(self.words))
        words = self.words.tolist()
        for word in tokens.vocabulary.keys() & words:
            slots[tokens.vocabulary[word]] = words.index(word)
        owners, ids = tokens.of_values(rows.levels(self.column)[1])
        matrix = np.zeros((len(rows), len(self.words) + 1), dtype=bool)
        matrix[owners, slots[ids]] = True
        return matrix[:, :-1]
