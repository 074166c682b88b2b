"""The words that move a model's text scores most."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.runtime.columnar import columnar
from foldwise.runtime.encoders.text import TextScores
from foldwise.runtime.model import SupervisedModel
from foldwise.runtime.ngrams import ngrams_of

MOST_ROWS, FEWEST_ROWS_WITH_WORD = 10_000, 5


@dataclass(frozen=True)
class Word:
    """`effect` is what the word adds to the text score of the `rows` that hold it, on average."""

    text: str
    effect: float
    rows: int


@dataclass(frozen=True)
class TellingWords:
    """The words of `column` that most raise and lower `outcome`, such as "share of y = spam".

    Effects compare words within one list. They are not in the prediction's units.
    """

    column: str
    outcome: str
    raising: list[Word]
    lowering: list[Word]


def telling_words(
    model: SupervisedModel, typed: pd.DataFrame, most: int = 10
) -> list[TellingWords]:
    """For each column that the model reads as text, and each class, among the words of `typed`."""
    encoders = [member.encoder for member in model.blend.members]
    parts = [part for each in encoders for part in each.parts_ if isinstance(part, TextScores)]
    if not parts:
        return []
    rows = columnar(typed[:: -(-len(typed) // MOST_ROWS)], encoders[0].columns)
    # Fits on different folds may know different classes, so one of them speaks for all.
    part, found = parts[-1], []
    ngrams = ngrams_of(rows, part.columns, part.longest)
    is_word = np.array([token.isalnum() for token in ngrams.vocabulary], dtype=bool)
    for column, shift in zip(part.columns, ngrams.shifts, strict=True):
        counts, effects = part.weights.effects(ngrams, rows.codes[:, column] + shift)
        common = np.flatnonzero(is_word & (counts >= FEWEST_ROWS_WITH_WORD))
        outcomes = part.outcomes if model.classes else part.outcomes[:1]
        for outcome, effect in zip(outcomes if len(common) else [], effects.T, strict=False):
            ranked = common[np.argsort(-effect[common], kind="stable")]
            words = [Word(ngrams.vocabulary[j], float(effect[j]), int(counts[j])) for j in ranked]
            raising = [word for word in words[:most] if word.effect > 0]
            lowering = [word for word in words[::-1][:most] if word.effect < 0]
            found.append(TellingWords(rows.labelled[column], outcome, raising, lowering))
    return found
