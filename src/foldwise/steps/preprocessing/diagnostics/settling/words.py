"""A word in a note that is only written once the outcome is known."""

import re
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from foldwise.core.arrays import Array
from foldwise.steps.preprocessing.diagnostics.association import SURPRISE
from foldwise.steps.preprocessing.diagnostics.settling.cases import Cases, Condition

# Japanese and Chinese have no spaces, so each pair of neighbouring characters counts as a word.
# Digits alone are none.
WORD = re.compile(r"(?=([\u3040-\u9fff]{2}))|([^\W\d_\u3040-\u9fff][^\W_\u3040-\u9fff]*)")
LONGEST_TEXT, MOST_CHARACTERS, FEWEST_ROWS = 20_000, 1_500_000, 500
# Synonyms may share a class. Honest text has many telling words, each of them rarer than this.
PART_OF_A_WORD = 0.2
MOST_WORDS = 4


def words(everyone: Cases, names: list[str]) -> Iterator[Condition]:
    for name in names:
        if everyone.sample.type_of(name) not in ("text", "category"):
            continue
        cases, length = everyone, everyone.cells(name).drop_duplicates().str.len().sum()
        if length > MOST_CHARACTERS:
            cases = Cases(cases.sample, max(len(cases.y) * MOST_CHARACTERS / length, FEWEST_ROWS))
        codes, texts = cases.cells(name).factorize()
        vocabulary, has_word = _words_in(list(texts))
        if has_word.nnz <= len(texts):
            continue  # Cells of one word are plain values.
        by_text = np.zeros((len(texts) + 1, len(cases.sizes)))
        np.add.at(by_text, (codes, cases.y), 1)
        hits = has_word.T @ by_text
        is_pure = cases.is_pure(hits, hits.sum(axis=1, keepdims=True), SURPRISE)
        telling = hits * (is_pure & (hits >= PART_OF_A_WORD * cases.sizes))
        covers = {
            int(label): _cover(has_word, codes, telling[:, label], int(cases.sizes[label]))
            for label in np.flatnonzero(telling.any(axis=0))
        }
        masks = {label: holds for label, (_, holds) in covers.items()}
        if (label := cases.class_settled(masks, len(vocabulary))) is not None:
            text = f"'{name}' has " + " or ".join(f"'{vocabulary[w]}'" for w in covers[label][0])
            # A few fixed phrases are a category's values, which may be measured.
            is_prose = cases.sample.type_of(name) == "text"
            yield Condition(
                cases, "leak_word", [name], text, masks[label], label, is_certain=is_prose
            )


def _words_in(texts: list[str]) -> tuple[list[str], csr_array]:
    """The vocabulary, and which text has which word. A last, empty row stands for blanks."""
    vocabulary: dict[str, int] = {}
    columns, ends = list[int](), [0]
    for text in [*texts, ""]:
        found = dict.fromkeys(a or b for a, b in WORD.findall(text[:LONGEST_TEXT].casefold()))
        columns += [vocabulary.setdefault(word, len(vocabulary)) for word in found]
        ends.append(len(columns))
    shape = (len(texts) + 1, len(vocabulary))
    return list(vocabulary), csr_array((np.ones(len(columns)), columns, ends), shape)


def _cover(has_word: csr_array, codes: Array, hits: Array, size: int) -> tuple[list[int], Array]:
    """The commonest telling words that each add a part of the class, and the rows with any."""
    chosen, holds = list[int](), np.zeros(len(codes), dtype=bool)
    for word in np.argsort(-hits, kind="stable")[: min(np.count_nonzero(hits), 10 * MOST_WORDS)]:
        rows = has_word[:, [word]].toarray()[codes, 0] > 0
        if len(chosen) < MOST_WORDS and (rows & ~holds).sum() >= PART_OF_A_WORD * size / 2:
            chosen.append(int(word))
            holds |= rows
    return chosen, holds
