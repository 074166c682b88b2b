"""An indicator for each common word of a text."""

import re
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.encoders.base import Feature, Matrix, Targets

# Japanese and Chinese are written without spaces, so their words are pairs of characters.
WORD = re.compile(r"(?=([\u3040-\u9fff]{2}))|([^\W\u3040-\u9fff]+)")
LONGEST_TEXT = 500
RAREST_WORD = 5


@dataclass(eq=False)
class Words:
    """The `most` commonest words of one column."""

    gives_measures: ClassVar[bool] = False
    column: int
    most: int
    words: list[str] = field(default_factory=list)

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        vocabulary, holds = self._vocabulary(rows)
        values, codes = rows.levels(self.column)
        rows_with = (np.bincount(codes, targets.weight, len(values)) @ holds)[:-1]
        useful = np.flatnonzero((rows_with >= RAREST_WORD) & (rows_with < targets.weight.sum()))
        words, name = list(vocabulary), rows.labelled[self.column]
        ranked = sorted((-rows_with[position], words[position]) for position in useful)
        self.words = [word for _, word in ranked[: self.most]]
        return self.transform(rows), [Feature(f"{name} has '{w}'", (name,)) for w in self.words]

    def transform(self, rows: Columnar) -> Matrix:
        vocabulary, holds = self._vocabulary(rows)
        wanted = [vocabulary.get(word, len(vocabulary)) for word in self.words]
        return np.asarray(holds[rows.levels(self.column)[1]][:, wanted].toarray())

    def _vocabulary(self, rows: Columnar) -> tuple[dict[str, int], csr_array]:
        return rows.cache.get(("words", self.column), lambda: _words(rows.levels(self.column)[0]))


def _words(texts: Matrix) -> tuple[dict[str, int], csr_array]:
    """Each word's number, and which words each text holds. A last column stands for any other."""
    vocabulary: dict[str, int] = {}
    found, ends = [], [0]
    for text in texts:
        words = dict.fromkeys(a or b for a, b in WORD.findall(text[:LONGEST_TEXT].casefold()))
        found += [vocabulary.setdefault(word, len(vocabulary)) for word in words]
        ends.append(len(found))
    holds = (np.ones(len(found), np.float32), np.array(found, np.int64), ends)
    return vocabulary, csr_array(holds, (len(texts), len(vocabulary) + 1))
