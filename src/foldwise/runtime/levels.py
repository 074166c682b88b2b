"""How models of format 1 stored a category, and its conversion to column encoders."""

from dataclasses import dataclass

import numpy as np

from foldwise.runtime.columnar import level_keys
from foldwise.runtime.encoders.base import ColumnEncoder, Matrix
from foldwise.runtime.encoders.indicators import Indicators
from foldwise.runtime.encoders.target_means import TargetMeans
from foldwise.runtime.encoders.words import Words


@dataclass
class LevelCode:
    """`slots` and `summaries` have a row for each of `hashes`, and one for unknown levels."""

    hashes: Matrix
    slots: Matrix
    summaries: Matrix
    words: list[str]

    def encoders(self, column: int) -> list[ColumnEncoder]:
        keys, slots = level_keys(self.hashes, column), self.slots[:-1]
        means, indicators = TargetMeans(0), Indicators([column], 0)
        means.columns = [column]
        means.keep(keys, self.summaries[:-1])
        indicators.show(keys[slots >= 0][np.argsort(slots[slots >= 0])])
        words = Words(column, 0, longest=500)
        words.words = np.array(self.words, dtype=str)
        return [means, indicators, *([words] if self.words else [])]
