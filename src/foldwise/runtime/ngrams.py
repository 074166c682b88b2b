"""Text as tokens, and tokens as hashed word and character n-grams. Nothing here is learned."""

import re
from array import array
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from foldwise.runtime.columnar import Columnar

LONGEST_TEXT = 10_000
# Of a longer token, such as an address, only this many characters give n-grams.
LONGEST_TOKEN = 30
LONGEST_NGRAM = 5
# Japanese and Chinese are written without spaces, so their words are pairs of characters.
UNSPACED = re.compile(r"[\u3040-\u9fff]{2,}")
TOKEN = re.compile(r"[^\W\u3040-\u9fff]+|[\u3040-\u9fff]+|\S")
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Tokens:
    """The words and signs of a column's values: value i holds `ids[ends[i]:ends[i + 1]]`."""

    vocabulary: dict[str, int]
    ids: NDArray[Any]
    ends: NDArray[Any]

    def of_values(self, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """For each token of these values: the position of its value among them, and its id."""
        stops = self.ends[values + 1]
        lengths = stops - self.ends[values]
        owners = np.arange(len(values)).repeat(lengths)
        return owners, self.ids[np.arange(len(owners)) + (stops - lengths.cumsum())[owners]]


@dataclass(frozen=True)
class Ngrams:
    """Which n-grams the values of some columns hold. Each n-gram has one of the sorted `keys`.

    `words`, (values, n-grams), marks tokens and pairs of tokens. Character n-grams are the product
    of `tokens`, (values, tokens), and `characters`, (tokens, n-grams), which is never formed: it
    would be ten to twenty times larger. `vocabulary` spells the tokens, and `own` is each one's
    n-gram in `words`. A row's value in column j is its code plus `shifts[j]`.
    """

    keys: NDArray[np.uint32]
    words: csr_array
    tokens: csr_array
    characters: csr_array
    vocabulary: NDArray[Any]
    own: NDArray[Any]
    shifts: NDArray[Any]


def tokens_of(rows: Columnar, column: int, longest: int) -> Tokens:
    def tokenised() -> Tokens:
        vocabulary: dict[str, int] = defaultdict(count().__next__)
        ids, ends = array("i"), [0]
        for text in rows.levels(column)[0]:
            spaced = UNSPACED.sub(_in_pairs, text[:longest].casefold())
            ids.extend(map(vocabulary.__getitem__, TOKEN.findall(spaced)))
            ends.append(len(ids))
        return Tokens(dict(vocabulary), np.asarray(ids), np.array(ends))

    return rows.cache.get(("tokens", column, longest), tokenised)


def ngrams_of(rows: Columnar, columns: list[int], longest: int = LONGEST_TEXT) -> Ngrams:
    """Of the first `longest` characters of each value."""
    return rows.cache.get(("n-grams", longest, *columns), lambda: _ngrams(rows, columns, longest))


def _in_pairs(run: re.Match[str]) -> str:
    return f" {' '.join(map(str.__add__, run[0], run[0][1:], strict=False))} "


def _ngrams(rows: Columnar, columns: list[int], longest: int) -> Ngrams:
    parts = [tokens_of(rows, column, longest) for column in columns]
    sizes = np.array([[len(part.vocabulary), len(part.ends) - 1] for part in parts])
    first_token, first_value = (sizes.cumsum(axis=0) - sizes).T
    ids = np.concatenate([p.ids + int(first) for p, first in zip(parts, first_token, strict=True)])
    lengths = np.concatenate([part.ends[1:] - part.ends[:-1] for part in parts])
    owners = np.arange(len(lengths), dtype=np.int32).repeat(lengths)
    vocabulary = np.array([token for part in parts for token in part.vocabulary], dtype=object)
    salts = _mixed(np.array(columns, np.uint64) + np.uint64(1)).repeat(sizes[:, 0])

    singles = _mixed(pd.util.hash_array(vocabulary, categorize=False) + salts)
    adjacent = owners[1:] == owners[:-1]
    pairs = _mixed(_mixed(singles)[ids[:-1][adjacent]] + singles[ids[1:][adjacent]])
    holders, pieces = _character_ngrams(vocabulary, salts)
    hashes = (np.concatenate([singles, pairs, pieces]) >> np.uint64(33)).astype(np.uint32)
    # The last bit tells character n-grams from words.
    hashes <<= 1
    of_words = len(singles) + len(pairs)
    hashes[of_words:] |= 1
    keys, positions = np.unique(hashes, return_inverse=True)
    own, of_pairs = positions[: len(singles)], positions[len(singles) : of_words]
    # Tokens are summed in an order that other rows cannot change, and with them the rounding.
    order = singles.argsort()
    rank = order.argsort()
    return Ngrams(
        keys=keys,
        words=marks(
            np.concatenate([owners, owners[1:][adjacent]]),
            np.concatenate([own[ids], of_pairs]),
            (len(lengths), len(keys)),
        ),
        tokens=marks(owners, rank[ids], (len(lengths), len(vocabulary))),
        characters=marks(rank[holders], positions[of_words:], (len(vocabulary), len(keys))),
        vocabulary=vocabulary[order],
        own=own[order],
        shifts=first_value - np.array(rows.starts)[columns],
    )


def _character_ngrams(
    vocabulary: NDArray[Any], salts: NDArray[np.uint64]
) -> tuple[NDArray[Any], NDArray[np.uint64]]:
    """The token and hash of each run of 2 to 5 characters, a space at either end included."""
    padded = [f" {token[:LONGEST_TOKEN]} " for token in vocabulary]
    points = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32)
    holder = np.arange(len(padded)).repeat(np.array([*map(len, padded)], dtype=int))
    rolling, holders, hashes = (salts[holder] + points) * MULTIPLIER, [], []
    for more in range(1, LONGEST_NGRAM):
        rolling = (rolling[:-1] + points[more:]) * MULTIPLIER
        within = holder[more:] == holder[:-more]
        holders.append(holder[more:][within])
        hashes.append(rolling[within])
    return np.concatenate(holders), _mixed(np.concatenate(hashes))


def _mixed(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return (hashes ^ (hashes >> np.uint64(29))) * MULTIPLIER


def marks(rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int]) -> csr_array:
    """1 at each (row, column), however often it is given."""
    places = np.sort(rows.astype(np.int64) * shape[1] + columns)
    places = np.concatenate([places[:1], places[1:][places[1:] > places[:-1]]])
    ends = places.searchsorted(np.arange(shape[0] + 1) * shape[1]).astype(np.int32)
    indices = (places % max(shape[1], 1)).astype(np.int32)
    return csr_array((np.ones(len(places), np.float32), indices, ends), shape)
